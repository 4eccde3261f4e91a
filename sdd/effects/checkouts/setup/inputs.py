"""Which tracked files `setup` depends on, so that it runs again only when one of them changes."""

import os
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

_MANIFESTS = (
    *("*.lock", "*-lock.*", "package.json", "pyproject.toml", "requirements*.txt", "setup.*"),
    *("go.mod", "Cargo.toml", "Gemfile", "composer.json", "pom.xml", "*.gradle*", "*.csproj"),
)


def is_manifest(path: str) -> bool:
    return any(fnmatch(path.rpartition("/")[2], pattern) for pattern in _MANIFESTS)


class SetupInputs:
    """Finds the files that `setup` reads: zeroes access times before, and checks them after."""

    def __init__(self, root: Path, tracked: Iterable[str], commands: Iterable[str]) -> None:
        self._root, self._commands = root, " ".join(commands)
        self._files = set(tracked)
        self._folders = {str(up) for name in self._files for up in PurePosixPath(name).parents}
        self._folders.add(".")
        self._unread: set[str] = set()
        self._kinds_read: set[str] = set()
        self._is_traced = _records_reads(root.parent / "probe")
        for name in self._files | self._folders if self._is_traced else ():
            with suppress(OSError):
                _zero_access_time(root / name)

    def finish(self) -> None:
        for name in self._files | self._folders if self._is_traced else ():
            with suppress(OSError):
                path = self._root / name
                if path.lstat().st_atime_ns == 0 and (name in self._folders or path.is_file()):
                    self._unread.add(name)
        read = (name for name in self._files - self._unread if not is_manifest(name))
        self._kinds_read = {PurePosixPath(name).suffix for name in read}

    def include(self, path: str, exists: bool, strict: bool) -> bool:
        """Whether a change to this path may change what `setup` does. When in doubt, it may.

        Unless `strict`, a name that `setup` has only seen in a folder's listing does not count.
        """
        if is_manifest(path) or path in self._commands:
            return True
        if path in self._files and path not in self._unread:
            return True
        if path in self._files and exists:
            return False
        if not (strict or PurePosixPath(path).suffix in self._kinds_read or not self._is_traced):
            return False
        above = map(str, PurePosixPath(path).parents)
        return next(filter(self._folders.__contains__, above)) not in self._unread


def _zero_access_time(path: Path) -> None:
    os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)


def _records_reads(probe: Path) -> bool:
    """Whether reads update access times. They do not on a `noatime` mount."""
    probe.write_text("probe")
    _zero_access_time(probe)
    probe.read_text()
    recorded = probe.stat().st_atime_ns != 0
    probe.unlink()
    return recorded
