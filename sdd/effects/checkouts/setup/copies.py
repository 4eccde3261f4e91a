"""The user's untracked files that private repositories get: those of `copy`, and the hooks'."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.effects.checkouts.origin import Origin
from sdd.effects.checkouts.setup.dependencies import Installs, dependency_folders
from sdd.git.command import Git, nul_split
from sdd.git.status import WORKSPACES, WorkingTree

_SIBLING_PATH = re.compile(r"(?<![\w./-])\.\./([\w][\w.-]*)")
# A clone has no such neighbour until a check makes it.
_BUILD_FOLDERS = ("build", "_build", "dist", "out", "target")
_MAY_MENTION_SIBLINGS = (
    *("*.toml", "*.json", "*.txt", "*.cfg", "*.ini", "*.yaml", "*.yml", "*.sh"),
    *("go.mod", "go.work", "Makefile", "justfile", "Gemfile"),
)


class Copies:
    def __init__(self, origin: Origin, patterns: Iterable[str], installs: Installs | None) -> None:
        """With `installs`, the user's installed dependencies are copied too."""
        self._origin, self._root = origin, origin.git.cwd
        self._patterns, self.installs = tuple(patterns), installs
        self._dependencies: list[str] | None = None if installs else []

    async def names(self) -> list[str]:
        if self._dependencies is None:
            status = await WorkingTree(self._root, [WORKSPACES]).status()
            self._dependencies = dependency_folders(self._root, status)
        hooks = [self._origin.local_hooks] if self._origin.local_hooks else []
        named = dict.fromkeys((*self._matching(), *hooks, *self._dependencies))
        return [name for path in named for name in self._untracked(path)]

    def tracked_target(self, name: str) -> Path | None:
        """If `name` is a link to a tracked file or folder, that one's path in the repository."""
        link = self._root / name
        if not (link.is_symlink() and link.resolve().is_relative_to(self._root)):
            return None
        target = link.resolve().relative_to(self._root)
        return (
            target
            if self._origin.git("--literal-pathspecs", "ls-files", "--", str(target))
            else None
        )

    def _matching(self) -> Iterator[str]:
        for pattern in self._patterns:
            if not (parts := Path(pattern).parts) or parts[0] == "/" or ".." in parts:
                raise UsageError(f"`copy` takes paths inside the repository, and not {pattern!r}")
            found = (path.relative_to(self._root) for path in self._root.glob(pattern))
            yield from (path.as_posix() for path in found if path.parts[0] != ".git")

    def _untracked(self, name: str) -> list[str]:
        """The untracked paths at or below `name`. Tracked files come from the commit instead."""
        listing = ("--literal-pathspecs", "ls-files", "-z")
        if not self._origin.git(*listing, "--", name):
            return [name] if (self._root / name).exists() else []
        others = self._origin.git(*listing, "--others", "--directory", "--", name)
        return [path.rstrip("/") for path in nul_split(others)]


def link_neighbours(git: Git, checkout: Path, commands: Iterable[str]) -> list[Path]:
    """Symlinks, beside the copy, each `../NAME` that the commands or top-level files mention."""
    top = (f":(glob){pattern}" for pattern in _MAY_MENTION_SIBLINGS)
    mentions = git.maybe("grep", "--no-color", "-Ih", "-F", "../", "--", *top) or ""
    linked = []
    for name in set(_SIBLING_PATH.findall(" ".join((*commands, mentions)))):
        neighbour, link = checkout.parent / name, git.cwd.parent / name
        if neighbour.is_dir() and name not in (checkout.name, *_BUILD_FOLDERS):
            linked.append(neighbour.resolve())
            if not (link.is_symlink() or link.exists()):
                link.symlink_to(neighbour)
    return linked
