"""The folders that the file tools may reach. The sandbox does not confine those tools."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from sdd.backends.base import Request
from sdd.backends.direct.tools.results import ToolFailure
from sdd.system.rights import Isolation
from sdd.system.sandbox import Sandbox
from sdd.system.sandbox.policy import temp_folder


class Folders:
    def __init__(self, request: Request, sandbox: Sandbox) -> None:
        self.checkout = request.checkout.resolve()
        self.temp = temp_folder(self.checkout, request.rights)
        self._temp_in_shell = Path("/tmp") if sandbox.has_mounts else self.temp
        private = request.isolation or Isolation()
        given = (*request.readable, *private.readable, *private.writable)
        self._roots = (self.checkout, self.temp, *map(Path.resolve, given))
        self._variables = request.env | {"TMPDIR": str(self.temp)}

    def readable(self, name: str) -> Path:
        """The real path of what a command would know as `name`."""
        first, slash, rest = name.partition("/")
        if first.startswith("$"):
            name = self._variables.get(first.strip("${}"), first) + slash + rest
        path = self.checkout / name
        if self._is_in_temp(path):
            path = self.temp / path.relative_to(self._temp_in_shell)
        if not self.holds(real := Path(os.path.realpath(path))):
            raise ToolFailure(f"{name} is outside the checkout, $TMPDIR and your other folders")
        return real

    def writable(self, name: str) -> Path:
        path = self.readable(name)
        if (root := self.root_of(path)) not in (self.checkout, self.temp):
            raise ToolFailure(f"{name} is outside the checkout and $TMPDIR")
        if path.is_dir():
            raise ToolFailure(f"{name} is a folder")
        parts = (*path.relative_to(root).parts, Path(name).name)
        if root == self.checkout and ".git" in map(str.casefold, parts):
            raise ToolFailure("Denied: git's own files may not be edited.")
        return path

    def root_of(self, path: Path) -> Path:
        """The folder that makes `path` readable."""
        return next(root for root in self._roots if path.is_relative_to(root))

    def holds(self, real_path: Path) -> bool:
        return any(map(real_path.is_relative_to, self._roots))

    def shown(self, path: Path) -> Path:
        """What a command would call `path`."""
        if path.is_relative_to(self.temp):
            return self._temp_in_shell / path.relative_to(self.temp)
        return path

    def _is_in_temp(self, path: Path) -> bool:
        # A folder of the real /tmp that holds a root is mounted over the sandbox's own.
        mounted = {root.parts[:3] for root in self._roots}
        return path.is_relative_to(self._temp_in_shell) and path.parts[:3] not in mounted


@contextmanager
def opened(real_path: Path) -> Iterator[IO[bytes]]:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # or opening a pipe would hang
    with _folder_of(real_path) as folder, ExitStack() as cleanup:
        file = os.open(real_path.name, flags, dir_fd=folder)
        cleanup.callback(os.close, file)
        if not stat.S_ISREG(os.fstat(file).st_mode):
            raise ToolFailure("that is not a regular file; glob lists a folder")
        yield cleanup.enter_context(os.fdopen(file, "rb", closefd=False))


def replace_file(real_path: Path, data: bytes) -> None:
    """Renames a new file into place, so that a hard link into a package cache is not changed."""
    draft = f".sdd-{secrets.token_hex(8)}"
    with _folder_of(real_path, create=True) as folder:
        new = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        try:
            with os.fdopen(new, "wb") as file:
                file.write(data)
                with suppress(FileNotFoundError):
                    os.fchmod(new, os.lstat(real_path.name, dir_fd=folder).st_mode & 0o777)
            os.replace(draft, real_path.name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(draft, dir_fd=folder)
            raise


@contextmanager
def _folder_of(real_path: Path, create: bool = False) -> Iterator[int | None]:
    """Follows no link, since a background process may have made one after the path was checked."""
    flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    with ExitStack() as cleanup:
        folder: int | None = None
        for name in real_path.parent.parts:
            if create:
                with suppress(OSError):  # opening it tells whether that matters
                    os.mkdir(name, dir_fd=folder)
            folder = os.open(name, flags, dir_fd=folder)
            cleanup.callback(os.close, folder)
        yield folder
