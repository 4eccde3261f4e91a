"""What must hold before a plan's run starts, and the facts that start it."""

import asyncio
import json
from dataclasses import dataclass

from sdd.cli.earlier_runs import broken_by_earlier_run
from sdd.cli.inputs import read_text
from sdd.cli.intake import PlanFile
from sdd.domain.errors import UsageError
from sdd.domain.facts import Started
from sdd.domain.model import Commit
from sdd.effects.checkouts.user_files import WORKSPACES, UserFiles, foreign_memo
from sdd.effects.importing import find_foreign_ledger
from sdd.effects.repository import Repository
from sdd.effects.tree import Tree
from sdd.store.run import OpenRun
from sdd.system.files import write_atomically
from sdd.system.folders import is_within


@dataclass(frozen=True)
class Start:
    repository: Repository
    plan: str
    base: Commit | None
    """None in a repository with no commit yet."""
    in_place: bool
    unseen: tuple[str, ...]
    """Uncommitted changes, which the run will not see."""
    handed_over: tuple[str, ...]
    foreign_ledger: str | None
    own: UserFiles

    @classmethod
    def survey(
        cls, repository: Repository, file: PlanFile, base: str | None, in_place: bool, first: bool
    ) -> "Start":
        """Creates nothing. Only a plan's `first` run may take over from an agent's ledger."""
        plan = repository.relative(file.path)
        sources = tuple(map(repository.relative, file.handed_over))
        scan = asyncio.run(Tree(repository.root, [WORKSPACES]).scan())
        own = UserFiles.survey(repository.root, scan, sources)
        settings = [p for p in scan.untracked if is_within(p, (".smartpowers", ".superpowers"))]
        handed_over = (*sources, *settings)
        commit = repository.resolve(base) if base else scan.head
        changed = [path for path in scan.changed if in_place or path not in handed_over]
        unseen = (*changed, *(path for path in scan.untracked if path not in handed_over))
        if in_place:
            _require_fit_for_in_place(repository, unseen, at_base=commit == scan.head)
        elif repository.git.commit_of("refs/heads/sdd"):
            raise UsageError("a branch named sdd is in the way of sdd/<plan>; rename it")
        ledger = find_foreign_ledger(repository, plan) if first else None
        text = read_text(ledger, "ledger") if ledger and ledger.stat().st_size else None
        return cls(repository, plan, commit, in_place, unseen, handed_over, text, own)

    def begin(self, run: OpenRun) -> None:
        repository, branch = self.repository, self.repository.current_branch()
        base = self.base or repository.git("commit-tree", "-m", "Start", repository.empty_tree())
        repository.pin(run.place.refs, base)
        if self.in_place:
            write_atomically(foreign_memo(run.place), json.dumps(self.handed_over))
            self.own.write(run.place)
            if not self.base:
                repository.git("update-ref", "-m", "sdd: start", "HEAD", base)
        started = Started(
            workflow="run",
            source=self.plan,
            base=base,
            branch=branch if self.in_place else run.place.branch,
            in_place=self.in_place,
            user_branch=branch,
            imports=self.foreign_ledger and run.blobs.put(self.foreign_ledger),
            required=broken_by_earlier_run(repository, run.place, base),
        )
        run.note("started", started)


def some_of(paths: tuple[str, ...]) -> str:
    return ", ".join(paths[:8]) + (f" and {len(paths) - 8} more" if len(paths) > 8 else "")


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
