"""Turns paths into the user's checkout into paths into a private copy of it."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.effects.checkouts.setup.venv import Python, repoint_venv
from sdd.git.repository import Repository
from sdd.system import folders

_WORD = re.compile(r"""(?:~|\$\{?\w+\}?)?/[^\s'"`;&|<>():=]*""")
_NOT_PATHS_TO_CODE = ("PWD", "OLDPWD", "HOME", "_")
_MAX_TEXT_BYTES = 1_000_000


class PathRewriter:
    def __init__(self, checkouts: tuple[Path, ...], copy: Path, git_dir: Path) -> None:
        self.checkouts, self._copy, self._git_dir = checkouts, copy, git_dir
        spelled = "|".join(re.escape(str(root)) for root in self.checkouts) or r"(?!)"
        self._mention = re.compile(rf"(?<![\w.-])(?:{spelled})(?![\w.-]|/\.git\b)")

    @classmethod
    def from_checkout(cls, repository: Repository, copy: Path) -> "PathRewriter":
        git_dir = repository.common_dir
        main = git_dir.parent if git_dir.name == ".git" else repository.root
        # Skip a checkout that holds the home folder (dotfiles) or the copy: every path is in it.
        checkouts = tuple(
            root
            for root in sorted({repository.root, main}, key=lambda path: -len(path.parts))
            if not (Path.home().is_relative_to(root) or copy.is_relative_to(root))
        )
        return cls(checkouts, copy, git_dir)

    def is_mentioned(self, text: str) -> bool:
        return self._mention.search(text) is not None

    def text(self, text: str) -> str:
        return self._mention.sub(lambda _: str(self._copy), text)

    def counterpart(self, path: Path) -> Path | None:
        """Where `path` is in the copy, if it lies among the checkout's files."""
        real = Path(os.path.realpath(path.parent), path.name)
        root = next(filter(real.is_relative_to, self.checkouts), None)
        if root is None or real.is_relative_to(self._git_dir):
            return None
        return self._copy / real.relative_to(root)

    def variables(self) -> Iterator[tuple[str, list[Path | str]]]:
        """Rewrites the environment variables that point into the checkout.

        A part that the copy lacks, such as a cache, is left unchanged and given as a Path.
        """
        for name, value in os.environ.items():
            parts = value.split(os.pathsep)
            found = [self.counterpart(Path(p)) if p.startswith("/") else None for p in parts]
            if any(found) and name not in _NOT_PATHS_TO_CODE and not name.startswith("SDD_"):
                yield (
                    name,
                    [
                        part if there is None else str(there) if there.exists() else Path(part)
                        for part, there in zip(parts, found, strict=True)
                    ],
                )

    def repoint_copied(self, source: Path, target: Path) -> None:
        """Rewrites the links, venvs and paths in a copied file or folder to point at the copy."""
        found = list(folders.walk(target))
        for name, _ in found:
            if (path := target / name).name == "pyvenv.cfg":
                repoint_venv(path.parent, (source / name).parent, self.text)
        for name, info in found:
            path = target / name
            if stat.S_ISREG(info.st_mode) and info.st_size <= _MAX_TEXT_BYTES:
                self._repoint_text(path, info)
            elif stat.S_ISLNK(info.st_mode) and os.path.lexists(path):
                link = path.readlink()
                meant = Path(os.path.normpath((source / name).parent / link))
                wanted = self.counterpart(meant) or meant
                if Path(os.path.normpath(path.parent / link)) != wanted:
                    path.unlink()
                    path.symlink_to(wanted)

    def _repoint_text(self, path: Path, info: os.stat_result) -> None:
        data = path.read_bytes()
        if any(bytes(root) in data for root in self.checkouts) and b"\0" not in data:
            path.unlink()  # it may be read-only
            path.write_bytes(os.fsencode(self.text(os.fsdecode(data))))
            path.chmod(stat.S_IMODE(info.st_mode))
            os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))  # or `make` would act on it

    def require_no_way_back(self, name: str) -> None:
        """Raises UsageError if `name`, which `setup` made, points into the user's checkout."""
        top = self._copy / name
        inner = [] if top.is_symlink() else list(folders.walk(top))
        links = (top / n for n, info in inner if stat.S_ISLNK(info.st_mode))
        for link in (*([top] if top.is_symlink() else []), *links):
            if link.is_dir() and self.counterpart(link.resolve()):
                raise _points_at_checkout_error(
                    f"`setup` made {link.relative_to(self._copy)} a link"
                )
        for venv in ((top / n).parent for n, _ in inner if n.rpartition("/")[2] == "pyvenv.cfg"):
            self.require_private_venv(venv, f"what `setup` installed in {name}")

    def require_private_venv(self, venv: Path, what: str) -> None:
        if (python := Python.in_venv(venv)) and python.leads_to(self.is_mentioned):
            raise _points_at_checkout_error(f"{what} is an editable install")

    def command(self, command: str) -> str:
        """Rewrites a check for the copy. Refuses one whose venv imports the user's checkout."""
        repointed = self.text(command)
        for word in _WORD.findall(repointed):
            path = Path(os.path.expandvars(word)).expanduser()
            if path.parent.name == "bin" and not path.is_relative_to(self._copy):
                self.require_private_venv(
                    path.parent.parent, f"{path.parent.parent}, in `{command}`,"
                )
        return repointed


def _points_at_checkout_error(what: str) -> UsageError:
    return UsageError(
        f"{what} that leads back to your checkout, so the checks would test your files and not "
        "the agents' work. Use paths relative to the repository, and have `setup` install into "
        "the copy, as with `python -m venv .venv && .venv/bin/pip install -e .` or `npm ci`."
    )
