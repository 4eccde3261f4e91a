"""The tools that read, list and change files."""

import base64
import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from sdd.backends.direct.tools.folders import Folders, opened, replace_file
from sdd.backends.direct.tools.results import Media, ToolFailure, ToolResult
from sdd.system.secrets import unmask

_READ_BYTES = 110_000
_EDITABLE_BYTES = 8_000_000
_LISTED_FILES = 200
_LINE_END = re.compile(rb"\r?\n")
# Bytes that are not of the declared type would fail every request that carries them.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF.{4}WEBP",
    "application/pdf": rb"%PDF-",
}
_PDF_BYTES = 20_000_000  # the APIs' limit counts the bytes after base64


class FileTools:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders

    def read(self, file_path: str, view_range: tuple[int, int] | None = None) -> ToolResult:
        with opened(self._folders.readable(file_path)) as file:
            head = file.read(12)
            file.seek(0)
            for kind, signature in _SIGNATURES.items():
                if re.match(signature, head):
                    media = _media(file, kind, view_range)
                    said = f"{file_path} is of type {kind}. {media.caption}"
                    return ToolResult(said.rstrip(". "), media=media)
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
        earlier = b""
        if path.is_file():
            with opened(path) as file:
                earlier = file.read(_EDITABLE_BYTES)
        data = unmask(content, earlier.decode(errors="replace")).encode()
        if earlier.count(b"\r\n") * 2 > earlier.count(b"\n"):
            data = _LINE_END.sub(b"\r\n", data)
        if earlier.startswith(BOM_UTF8):  # as invisible to a model as the endings are
            data = BOM_UTF8 + data.removeprefix(BOM_UTF8)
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
        if not _with_any_endings(old).search(data):  # the file holds the mask itself
            old = old_string.encode()
        pattern = _with_any_endings(old)
        if not (times := sum(1 for _ in pattern.finditer(data)) if old else 0):
            raise ToolFailure(f"old_string was not found in {file_path}")
        if times > 1 and not replace_all:
            raise ToolFailure(f"old_string occurs {times} times in {file_path}; give more of it")
        if len(data) + times * (len(new) - len(old)) > _EDITABLE_BYTES:
            raise ToolFailure(f"the file would grow past {_EDITABLE_BYTES:,} bytes")
        replace_file(path, pattern.sub(partial(_in_endings_at, new), data))
        places = f" in {times} places" if times > 1 else ""
        return ToolResult(f"edited {file_path}{places}")


def _media(file: IO[bytes], type: str, rows: tuple[int, int] | None) -> Media:
    if type == "application/pdf":
        data = _at_most(_PDF_BYTES, file.read(_PDF_BYTES + 1))
        return Media(type, base64.b64encode(data).decode())
    from sdd.backends.direct.tools.images import image_of  # slow to import

    return image_of(file, type, rows)


def _with_any_endings(text: bytes) -> re.Pattern[bytes]:
    """A model is not shown carriage returns, so it cannot be asked to match them."""
    return re.compile(_LINE_END.pattern.join(map(re.escape, _LINE_END.split(text))))


def _in_endings_at(new: bytes, match: re.Match[bytes]) -> bytes:
    """`new`, with the ending of the line that it goes into, or else of the line before."""
    if b"\n" not in new:
        return new
    data = match.string
    end = data.find(b"\n", match.start())
    end = end if end >= 0 else data.rfind(b"\n")
    return _LINE_END.sub(b"\r\n", new) if data.endswith(b"\r\n", 0, end + 1) else new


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
        yield f"{number}\t" + _LINE_END.sub(b"", line).decode(errors="replace")
