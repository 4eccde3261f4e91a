"""What a confined command may read and write, whichever system enforces it."""

import atexit
import sys
import tempfile
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

from sdd.domain.frozen import digest
from sdd.system import folders
from sdd.system.rights import Rights

# A socket's path has 104 bytes on macOS, and the usual temp folder there takes half of them.
TEMP_PARENT = "/tmp" if sys.platform == "darwin" else None


class Access(IntEnum):
    HIDDEN = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class SandboxPolicy:
    paths: dict[Path, Access]
    """The deepest entry above a path decides. A path under no entry is read-only."""
    temp: Path
    network: bool
    stand_in: tuple[Path, Path] | None = None
    """A hidden checkout, and the copy to show in its place where the system can."""

    def outermost_first(self) -> list[tuple[Path, Access]]:
        return sorted(self.paths.items(), key=lambda entry: len(entry[0].parts))


@cache
def _temp_root() -> Path:
    root = tempfile.TemporaryDirectory(prefix="sdd-", dir=TEMP_PARENT, ignore_cleanup_errors=True)
    atexit.register(root.cleanup)
    return Path(root.name).resolve()


def temp_folder(checkout: Path, rights: Rights) -> Path:
    """The temp folder of a checkout's commands. Judges get their own, without writers' files."""
    folder = _temp_root() / digest(str(checkout.resolve()), rights.edit)[:8]
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def empty_temp_folder(checkout: Path, rights: Rights) -> None:
    folders.remove(temp_folder(checkout, rights))
