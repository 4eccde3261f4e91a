"""Runs the repository's commit hooks: in the sandbox, and as they were before any agent ran."""

import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.effects.checkouts.origin import HOOK_EVENT
from sdd.effects.checkouts.private_tree import PrivateTree
from sdd.git.command import git_program, nul_split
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
        self._read: tuple[bytes, list[tuple[str, str]]] = (b"", [])

    @property
    def _settings(self) -> list[tuple[str, str]]:
        """The private repository's own config, with what `setup` has added."""
        config = self._tree.template / "config"
        if (text := config.read_bytes()) != self._read[0]:
            listed = self._tree.git.maybe("config", "-f", str(config), "--list", "-z") or ""
            entries = (entry.partition("\n") for entry in nul_split(listed))
            self._read = text, [(key, value) for key, _, value in entries]
        return self._read[1]

    @property
    def local_folder(self) -> str | None:
        """The folder in `core.hooksPath`, which `setup` may have set. None for the default."""
        folder = dict(self._settings).get("core.hookspath", ".git/hooks")
        return None if folder == ".git/hooks" else os.path.expanduser(folder)  # noqa: PTH111

    def are_among(self, paths: Iterable[str]) -> bool:
        hooks = self.local_folder or ""
        return bool(hooks) and any(is_within(p, [hooks]) or is_within(hooks, [p]) for p in paths)

    def path_of(self, name: str) -> Path | None:
        local = self.local_folder
        path = (self._tree.path / local if local else self._tree.template / "hooks") / name
        return path if os.access(path, os.X_OK) else None

    def is_in_config(self, name: str) -> bool:
        settings = (*self._tree.origin.hook_events, *self._settings)
        return any(HOOK_EVENT.fullmatch(key) and event == name for key, event in settings)

    def exist(self) -> bool:
        # The first include is sdd's. A further one is `setup`'s, and may define hooks.
        includes = [key for key, _ in self._settings if key.startswith("include")]
        return len(includes) > 1 or any(
            self.path_of(name) or self.is_in_config(name) for name in _COMMIT_HOOKS
        )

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
        message = self._tree.origin.sign_off.apply(message)
        return str(self._tree.agent.write("SDD_MESSAGE", f"{message}\n"))

    async def _git(self, *args: str) -> Exited:
        return await self._execute([git_program(), *_GIT, *args])
