"""The tools that read, list and change files."""

import base64
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from sdd.backends.direct.tools.folders import Folders, opened, replace_file
from sdd.backends.direct.tools.results import Media, ToolFailure, ToolResult
from sdd.system.secrets import MASK, unmask

_READ_BYTES = 110_000
_EDITABLE_BYTES = 8_000_000
_LISTED_FILES = 200
# Bytes that are not of the declared type would fail every request that carries them.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF.{4}WEBP",
    "application/pdf": rb"%PDF-",
}
# The APIs' limits, which count the bytes after base64.
_IMAGE_BYTES, _PDF_BYTES = 3_900_000, 20_000_000


class FileTools:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders

    def read(self, file_path: str, view_range: tuple[int, int] | None = None) -> ToolResult:
        with opened(self._folders.readable(file_path)) as file:
            head = file.read(12)
            file.seek(0)
            for kind, signature in _SIGNATURES.items():
                if re.match(signature, head):
                    limit = _IMAGE_BYTES if kind.startswith("image/") else _PDF_BYTES
                    data = _at_most(limit, file.read(limit + 1))
                    media = Media(kind, base64.b64encode(data).decode())
                    return ToolResult(f"{file_path} is of type {kind}", media=media)
            lines = iter(partial(file.readline, _EDITABLE_BYTES), b"")
            return ToolResult("\n".join(_numbered(lines, *view_range or (1, -1))))

    def glob(self, pattern: str, path: str | None = None) -> ToolResult:
        if not (parts := Path(pattern).parts) or Path(pattern).is_absolute() or ".." in parts:
            raise ToolFailure("give a relative pattern without `..`, and the folder as `path`")
        folder = self._folders.readable(path or ".")
        matches = folder.glob(f"{pattern}/*" if pattern.endswith("**") else pattern)
        found = [
            match
            for match in matches
            if match.exists()
            and ".git" not in match.relative_to(folder).parts
            and self._folders.holds(match.resolve())
        ]
        found.sort(key=os.path.getmtime, reverse=True)
        checkout = f"{self._folders.checkout}/"  # long, and paid for on every line
        shown = map(self._folders.shown, found[:_LISTED_FILES])
        listed = [str(path).removeprefix(checkout) for path in shown]
        if left_out := len(found) - len(listed):
            listed.append(f"[{left_out:,} more]")
        return ToolResult("\n".join(listed) or "no matches")

    def write(self, file_path: str, content: str) -> ToolResult:
        path = self._folders.writable(file_path)
        if MASK.search(content) and path.is_file():
            with opened(path) as file:
                content = unmask(content, file.read(_EDITABLE_BYTES).decode(errors="replace"))
        data = content.encode()
        replace_file(path, data)
        return ToolResult(f"wrote {len(data)} bytes to {file_path}")

    def edit(
        self, file_path: str, old_string: str, new_string: str, replace_all: bool | None = False
    ) -> ToolResult:
        path = self._folders.writable(file_path)
        with opened(path) as file:
            data = _at_most(_EDITABLE_BYTES, file.read(_EDITABLE_BYTES + 1))
        text = data.decode(errors="replace")  # the model saw masks where this has secrets
        old, new = unmask(old_string, text).encode(), unmask(new_string, text).encode()
        if old not in data:  # the file holds the mask itself
            old = old_string.encode()
        if not (times := data.count(old) if old else 0):
            raise ToolFailure(f"old_string was not found in {file_path}")
        if times > 1 and not replace_all:
            raise ToolFailure(f"old_string occurs {times} times in {file_path}; give more of it")
        if len(data) + times * (len(new) - len(old)) > _EDITABLE_BYTES:
            raise ToolFailure(f"the file would grow past {_EDITABLE_BYTES:,} bytes")
        replace_file(path, data.replace(old, new))
        places = f" in {times} places" if times > 1 else ""
        return ToolResult(f"edited {file_path}{places}")


def _at_most(limit: int, data: bytes) -> bytes:
    if len(data) > limit:
        raise ToolFailure(f"the file is larger than the limit of {limit:,} bytes")
    return data


def _numbered(lines: Iterable[bytes], first: int, last: int) -> Iterator[str]:
    size = 0
    for number, line in enumerate(lines, 1):
        if 0 < last < number:
            return
        if number < first:
            continue
        if (size := size + len(line)) > _READ_BYTES:
            raise ToolFailure(
                f"line {number} is past the limit of {_READ_BYTES:,} bytes for one call. "
                "Ask for fewer lines with view_range, or use grep."
            )
        if b"\0" in line:
            raise ToolFailure("the file is not UTF-8 text, an image or a PDF")
        yield f"{number}\t" + line.decode(errors="replace").removesuffix("\n")
