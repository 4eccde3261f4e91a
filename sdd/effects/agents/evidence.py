"""The folder `$SDD_EVIDENCE`, in which a judge or a reproduction saves images for the report."""

import os
import stat
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sdd.domain.findings import Image
from sdd.domain.text import one_line
from sdd.store.blobs import Blobs
from sdd.system import folders
from sdd.system.images import media_type
from sdd.system.rights import Isolation

_MAX_IMAGES = 8
_MAX_BYTES = 1_000_000
_MAX_FILES = 1000


@dataclass(frozen=True)
class EvidenceFolder:
    path: Path

    @property
    def isolation(self) -> Isolation:
        return Isolation({"SDD_EVIDENCE": str(self.path)}, writable=(self.path,))

    def empty(self) -> None:
        folders.remove(self.path)
        self.path.mkdir(parents=True)

    def collect(self, blobs: Blobs) -> tuple[tuple[Image, ...], list[str]]:
        """Stores the images. Also names each file that is left out, with the reason."""
        images, left_out = list[Image](), []
        for file in sorted(islice(self._files(), _MAX_FILES)):
            name = one_line(os.fsencode(file.relative_to(self.path)).decode(errors="replace"), 100)
            try:
                if len(images) == _MAX_IMAGES:
                    raise ValueError(f"over the limit of {_MAX_IMAGES} images")
                images.append(Image(name=name, blob=blobs.put(b64encode(_read(file)).decode())))
            except ValueError as reason:
                left_out.append(f"{name} ({reason})")
        return tuple(images), left_out

    def _files(self) -> Iterator[Path]:
        for folder, _, names in () if self.path.is_symlink() else os.walk(self.path):
            yield from (Path(folder, name) for name in names)


def _read(file: Path) -> bytes:
    """Raises ValueError with the reason if `file` is no image that may be kept."""
    try:
        info = file.lstat()
        # A link could show the report's readers a file that the judge did not make.
        if not stat.S_ISREG(info.st_mode) or info.st_nlink > 1:
            raise ValueError("a link or a special file")
        if info.st_size > _MAX_BYTES:
            raise ValueError("over the limit of 1 MB")
        data = file.read_bytes()
    except OSError as error:
        raise ValueError("unreadable") from error
    if not media_type(data):
        raise ValueError("not PNG, JPEG, GIF or WebP")
    return data
