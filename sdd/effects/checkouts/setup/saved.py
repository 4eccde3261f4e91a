"""Copies of what `setup` made, which spare a second run of it."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.effects.checkouts.setup.inputs import SetupInputs
from sdd.effects.checkouts.setup.path_rewriting import PathRewriter
from sdd.system import folders


@dataclass(frozen=True)
class SetupResult:
    setup: tuple[str, ...]
    commit: Commit
    inputs: SetupInputs
    was_fresh: bool
    """It ran on files that were written as by a clone."""
    installed: frozenset[str]
    ignored: frozenset[str]
    """Those of `installed` that git ignores."""
    folders: frozenset[str]


class _SavedSetup:
    """The files of one run of `setup`, kept in the home of the private repository that ran it."""

    def __init__(self, result: SetupResult, home: Path, paths: Iterable[Path]) -> None:
        self.result, self.home, self._folder = result, home, home / "saved"
        self._names = [path.relative_to(home) for path in paths]
        self._to_repoint: set[Path] = set()
        self.is_movable = True
        """No file holds its own path in a form that cannot be rewritten."""
        folders.remove_large(self._folder)
        for name in self._names:
            _copy(home / name, self._folder / name)
            self._find_own_path(name)

    def restore(self, home: Path) -> None:
        rewriter = PathRewriter((self.home,), home, ())
        for name in self._names:
            _copy(self._folder / name, home / name)
            if home != self.home and name in self._to_repoint:
                rewriter.repoint_copied(self.home / name, home / name)

    def _find_own_path(self, name: Path) -> None:
        own = bytes(self.home)
        for inner, _ in folders.walk(self._folder / name):
            path = self._folder / name / inner
            if path.is_symlink():
                data = bytes(path.readlink())
            else:
                data = path.read_bytes() if path.is_file() else b""
            if own in data:
                self._to_repoint.add(name)
                self.is_movable &= PathRewriter.can_repoint(data)


class SavedSetups:
    """The latest of each private repository."""

    def __init__(self) -> None:
        self.are_wanted = False
        """No `setup` is saved until there is a use for the copy."""
        self._by_home: dict[Path, _SavedSetup] = {}
        self._lock = asyncio.Lock()
        """Keeps a copy from being replaced while it is read."""

    async def save(self, result: SetupResult, home: Path, paths: Iterable[Path]) -> None:
        async with self._lock:
            self._by_home.pop(home, None)
            with suppress(OSError):  # as for an unreadable file; `setup` then runs again
                self._by_home[home] = await asyncio.to_thread(_SavedSetup, result, home, paths)

    async def restore(
        self, home: Path, fits: Callable[[SetupResult], bool], from_others: bool
    ) -> SetupResult | None:
        async with self._lock:
            for saved in self._by_home.values():
                is_usable = saved.home == home or (from_others and saved.is_movable)
                if is_usable and fits(saved.result):
                    await asyncio.to_thread(saved.restore, home)
                    return saved.result
        return None


def _copy(source: Path, target: Path) -> None:
    if not source.is_symlink():
        folders.copy(source, target)
        return
    folders.remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.symlink_to(source.readlink())
