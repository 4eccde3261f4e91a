"""Runs the repository's commit hooks: in the sandbox, and as they were before any agent ran."""

import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.effects.checkouts.private_tree import PrivateTree
from sdd.git.command import git_program
from sdd.system.folders import is_within
from sdd.system.processes import Exited

_COMMIT_HOOKS = (
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg"),
    *("post-commit", "post-merge"),
)
_GIT = ("-c", "core.safecrlf=false", "-c", "commit.gpgSign=false")


class CommitHooks:
    def __init__(
        self, tree: PrivateTree, execute: Callable[[Sequence[str]], Awaitable[Exited]]
    ) -> None:
        self._tree, self._execute = tree, execute
        self._configured: tuple[bytes, str | None] = (b"", None)

    @property
    def local_folder(self) -> str | None:
        """The folder in `core.hooksPath`, which `setup` may have set. None for the default."""
        config = self._tree.template / "config"
        if (text := config.read_bytes()) != self._configured[0]:
            args = ("config", "--type=path", "-f", str(config), "core.hooksPath")
            is_set = b"hookspath" in text.lower()
            self._configured = text, self._tree.git.maybe(*args) if is_set else None
        return None if self._configured[1] == ".git/hooks" else self._configured[1]

    def are_among(self, paths: Iterable[str]) -> bool:
        hooks = self.local_folder or ""
        return bool(hooks) and any(is_within(p, [hooks]) or is_within(hooks, [p]) for p in paths)

    def path_of(self, name: str) -> Path | None:
        local = self.local_folder
        path = (self._tree.path / local if local else self._tree.template / "hooks") / name
        return path if os.access(path, os.X_OK) else None

    def exist(self) -> bool:
        return any(map(self.path_of, _COMMIT_HOOKS)) or self._tree.origin.has_settings("hook")

    async def commit(self, head: Commit, merging: Commit | None, message: str) -> Exited:
        """Commits the controller's index, on top of `head`."""
        file = self._prepare(head, message)
        if merging:
            self._tree.agent.write("MERGE_HEAD", f"{merging}\n")
        return await self._git("commit", "-q", "--cleanup=whitespace", "-F", file)

    async def merge(self, head: Commit, other: Commit, message: str) -> Exited:
        plain = ("--no-ff", "--commit", "--no-squash", "--no-edit", "--no-verify-signatures")
        return await self._git("merge", "-q", *plain, "-F", self._prepare(head, message), other)

    def _prepare(self, head: Commit, message: str) -> str:
        self._tree.set_head(head)
        self._tree.rebuild_agent_git()
        return str(self._tree.agent.write("SDD_MESSAGE", f"{message}\n"))

    async def _git(self, *args: str) -> Exited:
        return await self._execute([git_program(), *_GIT, *args])
