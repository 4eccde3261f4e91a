"""Copying, removing and comparing whole folders."""

import os
import shutil
import stat
from collections.abc import Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from sdd.domain.frozen import digest

# Running a dependency writes these inside it, which is no change to the dependency.
_CACHES = frozenset(("__pycache__", ".cache", ".vite", ".vite-temp", ".tmp", ".lock"))
_UNLINKS_AT_ONCE = 16


def remove(path: Path) -> None:
    """Removes a file, link or folder, read-only ones too, such as Go's module cache."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        _make_writable(path)
        shutil.rmtree(path)


def remove_large(path: Path) -> None:
    """As `remove`, for what may be a whole checkout or its dependencies."""
    unlink_files(path)
    if path.is_dir() and not path.is_symlink():
        with ThreadPoolExecutor(_UNLINKS_AT_ONCE) as threads:
            for folder, _, _ in os.walk(path, topdown=False):
                threads.submit(os.rmdir, folder)  # it fails if it overtakes an inner one
    remove(path)


def unlink_files(root: Path, names: Container[str] | None = None) -> None:
    """Unlinks what it can of the files below `root`, or of those with these relative `names`.

    Many at once, because a disk that is told of freed blocks makes each unlink wait.
    """

    def unlink(folder: str, files: list[str]) -> None:
        prefix = f"{folder}/".removeprefix(f"{root}/")
        for file in files:
            if names is None or prefix + file in names:
                with suppress(OSError):
                    Path(folder, file).unlink()

    if root.is_dir() and not root.is_symlink():
        with ThreadPoolExecutor(_UNLINKS_AT_ONCE) as threads:
            for folder, _, files in os.walk(root):
                threads.submit(unlink, folder, files)


def _make_writable(folder: Path) -> None:
    folder.chmod(stat.S_IRWXU)
    for inner in folder.iterdir():
        if inner.is_dir() and not inner.is_symlink():
            _make_writable(inner)


def copy(source: Path, target: Path) -> None:
    """Replaces `target`. Links inside a folder stay links; pipes are left out."""
    remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, copy_function=_copy_file)
    else:
        _copy_file(source, target)


def _copy_file(source: Path | str, target: Path | str) -> None:
    if Path(source).is_file():
        shutil.copy2(source, target)
    elif Path(source).is_socket() and not Path(source).is_symlink():
        with suppress(OSError):  # on another file system it is left out
            os.link(source, target)  # a socket's second name reaches the same server


def walk(path: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every file and link at or below `path`, without caches, by its name relative to `path`."""
    if path.is_dir():
        yield from _walk(str(path), "")
    elif path.exists():
        yield "", path.stat()


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(PermissionError, FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name in _CACHES:
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(entry.path, f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name, entry.stat(follow_symlinks=False)


def fingerprint(path: Path) -> str:
    """Changes with any edit, deletion or rename below `path`. No program can set ctime back."""
    files = sorted((name, info.st_ctime_ns, info.st_size) for name, info in walk(path))
    return digest(os.path.lexists(path), files)


def is_within(name: str, folders: Container[str]) -> bool:
    """Whether a relative path, or a folder above it, is one of `folders`."""
    parts = name.rstrip("/").split("/")
    return any("/".join(parts[: n + 1]) in folders for n in range(len(parts)))
