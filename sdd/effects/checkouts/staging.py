"""Decides which of a writer's files are its work, and stages those."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from sdd.domain.frozen import Commit
from sdd.git.command import nul_join, nul_split
from sdd.git.ignore_rules import has_ignore_rules, ignored_at
from sdd.git.status import GITLINK, Status, WorkingTree, is_cache
from sdd.system.folders import is_within


@dataclass
class Work:
    """What a writer left: its last commit, and all its files as a tree."""

    head: Commit
    tree: str
    unkept: list[str] = field(default_factory=list)
    """Ignored paths, which `tree` leaves out."""
    notices: list[str] = field(default_factory=list)
    side_commits: list[Commit] = field(default_factory=list)
    """The agent's commits that are not in `head`'s history. They are kept too."""
    conflicted: bool = False
    """A merge of some kind went through these files, so they may hold conflict markers."""
    merge_head: Commit | None = None
    """What the writer was still merging."""
    tidy: bool = False
    """The files are just those of `tree`, with nothing ignored beside them."""


@dataclass(frozen=True)
class Stager:
    tree: WorkingTree
    """Its index is the controller's, and holds the writer's last commit."""
    rules_at: Commit
    """The commit whose ignore rules hold, on top of those in the files."""
    allowed: Collection[str]
    """Ignored paths that the writer was told about. It may un-ignore these."""

    async def stage(self, start: Commit, head: Commit, staged: Mapping[str, str]) -> Work:
        """`staged` is what the writer did in its own index, such as `git add -f`."""
        tree, submodules = self.tree, self.tree.submodule_names()
        committed = self._modes(start, head)
        added = [p for p, how in staged.items() if how == "A" and self._is_work(p)]
        tree.unstage([path for path, how in staged.items() if how == "D"])
        tree.unstage(
            [p for p, mode in committed.items() if mode == GITLINK and p not in submodules]
        )
        if files := nul_join(path for path in added if (tree.path / path).is_file()):
            tree.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=files)

        status, unnested = await self._status_without_nested(submodules)
        unignored = self._ignored_before(status, [*committed, *added])
        status.untracked = [path for path in status.untracked if path not in unignored]
        await tree.stage(status)
        unkept = sorted({*unignored, *(path for path in status.ignored if not is_cache(path))})
        notices = [f"{name} was a repository of its own; its files are kept" for name in unnested]
        tidy = not (unkept or status.ignored)
        return Work(head, tree.git("write-tree"), unkept, notices, tidy=tidy)

    def _is_work(self, path: str) -> bool:
        return not (is_cache(path) or is_within(path, self.tree.excluded))

    def _modes(self, start: Commit, head: Commit) -> dict[str, str]:
        """The file mode of each path that the writer's commits touch."""
        if start == head:
            return {}
        raw = nul_split(self.tree.git("diff-tree", "-r", "-z", start, head))
        return {path: header.split()[1] for header, path in zip(raw[::2], raw[1::2], strict=True)}

    async def _status_without_nested(self, submodules: Collection[str]) -> tuple[Status, list[str]]:
        """Removes nested `.git` folders, as from a scaffolder: they keep files out of commits."""
        unnested: list[str] = []
        while True:
            status = await self.tree.status()
            if not (nested := [path for path in status.nested if path[:-1] not in submodules]):
                return status, unnested
            self.tree.remove([f"{folder}.git" for folder in nested])
            unnested += nested

    def _ignored_before(self, status: Status, others: list[str]) -> set[str]:
        if not has_ignore_rules((*status.unstaged, *status.untracked, *others)):
            return set()
        allowed = {path.rstrip("/") for path in self.allowed}
        candidates = [path for path in status.untracked if not is_within(path, allowed)]
        return ignored_at(self.tree.git, self.tree.git_dir, self.rules_at, candidates)
