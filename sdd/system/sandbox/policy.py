"""What a confined command may write, whichever program enforces it."""

import atexit
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sdd.domain.frozen import digest
from sdd.system import folders
from sdd.system.rights import Rights


@dataclass(frozen=True)
class SandboxPolicy:
    writable: dict[Path, bool]
    """The deepest entry above a path decides. A path under no entry is read-only."""
    temp: Path
    network: bool
    hidden: tuple[Path, ...] = ()

    def outermost_first(self) -> list[tuple[Path, bool]]:
        return sorted(self.writable.items(), key=lambda entry: len(entry[0].parts))


@cache
def _temp_root() -> Path:
    root = tempfile.TemporaryDirectory(prefix="sdd-sandbox-", ignore_cleanup_errors=True)
    atexit.register(root.cleanup)
    return Path(root.name).resolve()


def temp_folder(checkout: Path, rights: Rights) -> Path:
    """The temp folder of a checkout's commands. Judges get their own, without writers' files."""
    folder = _temp_root() / digest(str(checkout.resolve()), rights.edit)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def empty_temp_folder(checkout: Path, rights: Rights) -> None:
    folders.remove(temp_folder(checkout, rights))
