"""Atomic writes, the check for a full disk, and the folders that ship with sdd."""

import errno
import os
import shutil
import threading
from pathlib import Path
from typing import Literal

_MIN_FREE_BYTES = 128 * 1024


def write_atomically(path: Path, text: str, *, durable: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{threading.get_native_id()}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(text.encode(errors="replace"))
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Without this, a new file's name may not survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def require_room(folder: Path) -> None:
    """Raises ENOSPC if the disk is full, so that a command's failure is not blamed on the code."""
    disk = shutil.disk_usage(folder)
    # Some network file systems report no size at all.
    if disk.total and disk.free < _MIN_FREE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


_IN_A_CLONE = {"templates": "templates", "example": ".smartpowers.example"}


def shipped(name: Literal["templates", "example"]) -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / name
    return in_wheel if in_wheel.is_dir() else package.parent / _IN_A_CLONE[name]
