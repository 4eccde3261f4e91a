"""The user's own checkout, as the place where writers and checks run."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.facts import Started
from sdd.domain.model import Commit
from sdd.domain.steps import Dispatch
from sdd.effects.commit import Collected, Committer
from sdd.effects.repository import Repository
from sdd.effects.tree import Tree
from sdd.store.places import Place
from sdd.system.files import write_atomically
from sdd.system.rights import COMMITTER, EDITOR


class Checkout:
    """`sdd run --in-place` commits its work here; the other workflows only snapshot it."""

    setup_failure = ""

    def __init__(
        self, repository: Repository, place: Place, started: Started, timeout: float
    ) -> None:
        self.path, self._repository, self._timeout = repository.root, repository, timeout
        self._commits, self._branch = started.workflow == "run", started.branch
        self.rights = COMMITTER if self._commits else EDITOR
        self._memo = foreign_memo(place)
        self.tree = Tree(repository.root, foreign_files(place))

    async def shows(self, commit: Commit) -> bool:
        scan = await self.tree.scan()
        if self._commits:
            return scan.head == commit
        return await self.tree.tree_id(scan) == self.tree.git("rev-parse", f"{commit}^{{tree}}")

    @asynccontextmanager
    async def checking(self, commit: Commit, setup: tuple[str, ...]) -> AsyncIterator[None]:
        """Files that checks leave behind are not the next writer's work."""
        before = set((await self.tree.scan()).untracked)
        yield
        if litter := set((await self.tree.scan()).untracked) - before:
            self.tree.foreign |= litter
            write_atomically(self._memo, json.dumps(sorted(self.tree.foreign)))

    async def begin(self, key: str, dispatch: Dispatch) -> bool:
        if self._commits and self._repository.current_branch() != self._branch:
            raise UsageError(f"this run works in place on {self._branch}; switch back to it")
        return True

    async def collect(self, dispatch: Dispatch) -> Collected:
        scan, git = await self.tree.scan(), self.tree.git
        if self._commits:
            if self._repository.current_branch() != self._branch:
                raise UsageError(f"the agent left the branch {self._branch}; switch back to it")
            return (await Committer(self.tree, dispatch, self._timeout).collect(scan))[0]
        tree = await self.tree.tree_id(scan)
        if tree == git("rev-parse", f"{dispatch.commit}^{{tree}}"):
            return Collected(dispatch.commit)
        return Collected(git.snapshot_commit(tree, dispatch.base, dispatch.message))


def foreign_memo(place: Place) -> Path:
    """Lists the checkout's untracked files that are no part of the run's work."""
    return place.folder / "foreign.json"


def foreign_files(place: Place) -> list[str]:
    memo = foreign_memo(place)
    return json.loads(memo.read_text()) if memo.exists() else []
