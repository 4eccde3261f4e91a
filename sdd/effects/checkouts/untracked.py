"""Removes from a private repository every file that is neither committed nor installed."""

from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import Literal, TypeAlias
from urllib.parse import quote, unquote

from sdd.system import folders

CacheOwner: TypeAlias = Literal["writers", "checks"]


class UntrackedFiles:
    """Build folders named in `keep` are moved aside, and restored only for whoever made them."""

    def __init__(self, root: Path, store: Path, keep: Collection[str]) -> None:
        self._root, self._store, self._keep = root, store, keep
        self._owner: CacheOwner | None = None

    def clear(
        self, extra: Collection[str], provided: Collection[str], folders_made: Collection[str]
    ) -> None:
        above = {str(up) for name in provided for up in PurePosixPath(name).parents}
        waiting = list(extra)
        while waiting:
            path = self._root / (name := waiting.pop())
            is_folder = path.is_dir() and not path.is_symlink()
            if name in provided:
                continue
            if is_folder and (name in above or name in folders_made):
                waiting += (f"{name}/{inner.name}" for inner in path.iterdir())
            elif is_folder and self._owner and path.name in self._keep:
                aside = self._store / self._owner / quote(name, "", errors="surrogateescape")
                folders.remove(aside)
                aside.parent.mkdir(parents=True, exist_ok=True)
                path.chmod(0o755)  # moving a folder writes to it
                path.rename(aside)
            else:
                folders.remove_large(path)
        self._owner = None

    def hand_to(self, owner: CacheOwner, restore: bool = True) -> bool:
        """Sets the next owner and restores its build folders. True if any was restored."""
        self._owner, restored = owner, False
        for aside, path in self._missing(owner) if restore else ():
            aside.rename(path)
            restored = True
        return restored

    def lend_copies(self, owner: CacheOwner) -> None:
        """Puts copies of an owner's build folders in place. The next `clear` removes them."""
        self._owner = None
        for aside, path in self._missing(owner):
            folders.copy(aside, path)

    def _missing(self, owner: CacheOwner) -> Iterator[tuple[Path, Path]]:
        for aside in (self._store / owner).glob("*"):
            path = self._root / unquote(aside.name, errors="surrogateescape")
            if path.parent.is_dir() and not (path.exists() or path.is_symlink()):
                yield aside, path
