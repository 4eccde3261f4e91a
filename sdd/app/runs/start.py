"""Checks that a plan's run can start in this repository, and records its start."""

import asyncio
from dataclasses import dataclass

from sdd.app.inputs import read_text
from sdd.app.records.ledger_import import find_foreign_ledger
from sdd.app.runs.plan_file import PlanFile
from sdd.domain.errors import UsageError
from sdd.domain.facts import Started, TurnTaken
from sdd.domain.frozen import Commit
from sdd.domain.text import some_of
from sdd.git.repository import Repository
from sdd.git.status import WORKSPACES, WorkingTree
from sdd.store.run import LockedRun
from sdd.system.folders import is_within


@dataclass(frozen=True)
class RunStart:
    repository: Repository
    plan: str
    base: Commit | None
    """None in a repository with no commit yet."""
    in_place: bool
    unseen: tuple[str, ...]
    """Uncommitted changes, which the run will not see."""
    inputs: tuple[str, ...]
    foreign_ledger: str | None

    @classmethod
    def survey(
        cls, repository: Repository, file: PlanFile, base: str | None, in_place: bool, first: bool
    ) -> "RunStart":
        """Creates nothing. Only a plan's `first` run may take over from an agent's ledger."""
        plan = repository.recorded_name(file.path)
        sources = tuple(map(repository.relative, file.inputs))
        status = asyncio.run(WorkingTree(repository.root, [WORKSPACES]).status())
        settings = [p for p in status.untracked if is_within(p, (".smartpowers", ".superpowers"))]
        inputs = (*sources, *settings)
        commit = repository.resolve(base) if base else status.head
        changed = [path for path in status.changed if in_place or path not in inputs]
        unseen = (*changed, *(path for path in status.untracked if path not in inputs))
        if in_place:
            _require_fit_for_in_place(repository, unseen, at_base=commit == status.head)
        elif repository.git.commit_of("refs/heads/sdd"):
            raise UsageError("a branch named sdd is in the way of sdd/<plan>; rename it")
        text = read_foreign_ledger(repository, plan) if first else None
        return cls(repository, plan, commit, in_place, unseen, sources, text)

    def begin(self, run: LockedRun, queued: bool = False) -> None:
        repository, branch = self.repository, self.repository.current_branch()
        base = self.base or repository.git("commit-tree", "-m", "Start", repository.empty_tree())
        repository.pin(run.paths.refs, base)
        if self.in_place and not self.base:
            repository.git("update-ref", "-m", "sdd: start", "HEAD", base)
        started = Started(
            workflow="run",
            source=self.plan,
            base=base,
            branch=branch if self.in_place else run.paths.branch,
            in_place=self.in_place,
            inputs=self.inputs,
            user_branch=branch,
            imports=self.foreign_ledger and run.blobs.put(self.foreign_ledger),
            queued=queued,
        )
        run.note("started", started)


def take_turn(
    run: LockedRun, repository: Repository, base: Commit | None, user_branch: str | None
) -> None:
    """Gives a queued run its base. In a repository with no commit, it keeps the empty one."""
    if run.state.started.queued:
        repository.pin(run.paths.refs, base := base or run.state.started.base)
        run.note("turn", TurnTaken(base=base, user_branch=user_branch))


def read_foreign_ledger(repository: Repository, plan: str) -> str | None:
    """The ledger that an agent kept by hand for this plan."""
    ledger = find_foreign_ledger(repository, plan)
    return read_text(ledger, "ledger") if ledger and ledger.stat().st_size else None


def _require_fit_for_in_place(
    repository: Repository, unseen: tuple[str, ...], at_base: bool
) -> None:
    if not at_base:
        raise UsageError("--in-place starts from HEAD; drop --base, or switch to that commit")
    if (branch := repository.current_branch()) and branch == repository.default_branch():
        raise UsageError(
            f"--in-place would commit to the default branch, {branch}; run `git switch -c NAME` "
            "first, or drop --in-place"
        )
    if unseen:
        raise UsageError(f"--in-place needs a clean checkout; commit or stash {some_of(unseen)}")
