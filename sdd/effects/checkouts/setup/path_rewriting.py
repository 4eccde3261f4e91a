"""Turns paths into the user's checkout into paths into a private copy of it."""

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from sdd.effects.checkouts.setup.venv import repoint_venv
from sdd.git.repository import Repository
from sdd.system import folders
from sdd.system.environment import child_environment

# These are the shell's own, or belong to sdd or to an agent's program.
_NOT_PATHS_TO_CODE = re.compile(
    r"(OLD)?PWD|HOME|_|(SDD|CLAUDE|CODEX)_\w+|GOOGLE_APPLICATION_CREDENTIALS"
)
# A path starts a word, or follows an option such as `-I`. After `://` it is a host's name.
_BEFORE_A_PATH = r"(?<![\w.-])(?<!:/)|(?<![\w./-])-[A-Za-z]+"
_MAX_TEXT_BYTES = 1_000_000


class PathRewriter:
    def __init__(self, checkouts: tuple[Path, ...], copy: Path, kept: Iterable[Path]) -> None:
        """Paths at or below one of `kept` stay as they are."""
        self.checkouts, self._copy, self._kept = checkouts, copy, tuple(kept)
        moved, unmoved = _any_spelling(checkouts), _any_spelling(self._kept)
        self._mention = re.compile(rf"({_BEFORE_A_PATH})(?!{unmoved}){moved}")

    @classmethod
    def from_checkout(
        cls, repository: Repository, copy: Path, allowed: Iterable[Path]
    ) -> "PathRewriter":
        """`allowed` are the paths of `sandbox_allow`, which commands use where they are."""
        git_dir = repository.common_dir
        main = git_dir.parent if git_dir.name == ".git" else repository.root
        # Skip a checkout that holds the home folder (dotfiles) or the copy: every path is in it.
        checkouts = tuple(
            root
            for root in sorted({repository.root, main}, key=lambda path: -len(path.parts))
            if not (Path.home().is_relative_to(root) or copy.is_relative_to(root))
        )
        inside = (path for path in allowed if not set(checkouts).isdisjoint(path.parents))
        return cls(checkouts, copy, (git_dir, *inside))

    def is_mentioned(self, text: str) -> bool:
        return self._mention.search(text) is not None

    def text(self, text: str) -> str:
        return self._mention.sub(lambda found: f"{found[1]}{self._copy}", text)

    def counterpart(self, path: Path) -> Path | None:
        """Where `path` is in the copy, if it lies among the checkout's files."""
        real = Path(os.path.realpath(path.parent), path.name)
        root = next(filter(real.is_relative_to, self.checkouts), None)
        if root is None or any(map(real.is_relative_to, self._kept)):
            return None
        return self._copy / real.relative_to(root)

    def variables(self) -> dict[str, str]:
        """The environment variables that name the checkout, rewritten."""
        return {
            name: self.text(value)
            for name, value in child_environment().items()
            if self.is_mentioned(value) and not _NOT_PATHS_TO_CODE.fullmatch(name)
        }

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

    @staticmethod
    def can_repoint(data: bytes) -> bool:
        return len(data) <= _MAX_TEXT_BYTES and b"\0" not in data

    def _repoint_text(self, path: Path, info: os.stat_result) -> None:
        data = path.read_bytes()
        if any(bytes(root) in data for root in self.checkouts) and self.can_repoint(data):
            for compiled in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*"):
                compiled.unlink()  # Python goes by the source's time and size
            path.unlink()  # it may be read-only
            path.write_bytes(os.fsencode(self.text(os.fsdecode(data))))
            path.chmod(stat.S_IMODE(info.st_mode))
            os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))  # or `make` would act on it


def _any_spelling(paths: Iterable[Path]) -> str:
    spellings = (re.escape(spelling) for path in paths for spelling in _spellings(path))
    return rf"(?:{'|'.join(spellings) or '(?!)'})(?![\w.-])"


def _spellings(path: Path) -> Iterator[str]:
    """A real path, the same through the links that the user's shell followed, and from home."""
    yield str(path)
    here = Path(os.environ.get("PWD", "/"))
    for folder in (here, *here.parents)[:-1]:
        if (real := folder.resolve()) != folder and path.is_relative_to(real):
            yield str(folder / path.relative_to(real))
    if (home := Path.home().resolve()) in path.parents:
        yield from (f"{word}/{path.relative_to(home)}" for word in ("~", "$HOME", "${HOME}"))
