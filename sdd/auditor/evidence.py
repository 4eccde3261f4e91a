"""The evidence that the audit compares facts with: git history and the stored step results."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sdd.domain import facts
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.roles import ROLES
from sdd.domain.steps import CheckResults, Dispatch, RunChecks
from sdd.git.command import Git
from sdd.git.history import History, trees_of
from sdd.git.notes import read_archives
from sdd.git.review_package import package_name
from sdd.store.archive import ArchivedRun, finish_outcome, identity
from sdd.store.finish_record import original_of, rewrites
from sdd.store.run import Run


@dataclass
class Section:
    name: str
    verified: str = ""
    """A summary of what was verified, with counts."""
    exceptions: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Review:
    began: facts.AttemptStarted
    result: dict[str, Any]


class Evidence:
    def __init__(self, run: Run, git: Git) -> None:
        self.run, self.state, self.git = run, run.state, git
        self.branch_head = _branch_head(run, git)
        """None when the branch is gone."""
        self.history = History(git, self.state.started.base, self._named_commits())
        self.squash = self._squash_in_place_of_commits()
        """Set in a clone that has only the squash of the run's commits."""
        self.checked: dict[Commit, list[CheckResults]] = defaultdict(list)
        self.decisions: list[list[dict[str, Any]]] = []
        """The arbiter's decisions, one list for each reply."""
        self._reviews: dict[Commit, list[Review]] = defaultdict(list)
        for name, record in run.contents.results.items():
            data, meter = record["data"], self.state.usage.by_step.get(name)
            if record["step"] == RunChecks.tag:
                self.checked[data["commit"]].append(CheckResults.model_validate(data))
            elif record["step"] == Dispatch.tag and meter and meter.attempts:
                began = meter.attempts[-1].began
                if ROLES[began.role].kind == "reviews":
                    self._reviews[data["head"]].append(Review(began, data["result"]))
                elif began.role == "arbiter":
                    self.decisions.append(data["result"]["decisions"])

    def _squash_in_place_of_commits(self) -> facts.Squashed | None:
        tip = self.state.tip
        if tip in self.history.trees or not isinstance(self.run, ArchivedRun):
            return None
        made = (fact for fact in reversed(rewrites(self.run)) if fact.original == tip)
        squashes = [fact for fact in made if isinstance(fact, facts.Squashed)]
        present = trees_of(self.git, (fact.head for fact in squashes))
        return next((fact for fact in squashes if fact.head in present), None)

    def tree_of(self, commit: Commit) -> str | None:
        """For a commit that a squash left out, the tree on which its checks are recorded."""
        recorded = (results.tree for results in self.checked[commit] if self.squash)
        return self.history.trees.get(commit) or next(recorded, None)

    def _named_commits(self) -> Iterator[Commit]:
        yield from filter(None, (self.branch_head, self.state.tip))
        for entry in self.run.entries:
            match entry.fact:
                case facts.RoundJudged(loop=loop, since=since):
                    yield from filter(None, (loop.head, since))
                case facts.Landed(tip=commit) | facts.WorkStarted(base=commit):
                    yield commit
                case facts.Requested(base=base, head=head):
                    yield from filter(None, (base, head))
                case facts.Completed(base=base, head=head):
                    yield from (base, head)

    def reviews_behind(self, judged: facts.RoundJudged) -> list[Review]:
        """The stored replies of the judges that were given this pass's commit range."""
        since, head, trees = judged.since, judged.loop.head, self.history.trees
        if since is None:
            return []
        no_diff = since in trees and trees[since] == trees.get(head)
        return [
            review
            for review in self._reviews[head]
            if Key(review.began.step).work_item == judged.work_item
            if no_diff or package_name(since, head) in (d.file for d in review.began.documents)
        ]


def _name_was_reused(run: Run, git: Git) -> bool:
    """A run in another clone does not know of this one, and so takes the same branch."""
    name, started_at = identity(run)
    others = [archive.identity for archive in read_archives(git)]
    if isinstance(run, ArchivedRun) and (local := Run(run.paths)).entries:
        others.append(identity(local))
    return any(other == name and at > started_at for other, at in others)


def _branch_head(run: Run, git: Git) -> Commit | None:
    started, end = run.state.started, finish_outcome(run)
    if not started.branch:
        return None
    if end and (end.how in ("merged", "discarded") or started.in_place):
        return end.head  # another run may be using the branch name by now
    namespaces = ["refs/heads"]
    if isinstance(run, ArchivedRun):
        namespaces.append("refs/remotes/origin")
    found = (git.commit_of(f"{namespace}/{started.branch}") for namespace in namespaces)
    head = next(filter(None, found), end.head if end else None)
    if end and head != end.head and _name_was_reused(run, git):
        return end.head
    # A clone has the branch as it was pushed. `audit_finish` verifies what that stands for.
    return original_of(run, head) if head and isinstance(run, ArchivedRun) else head
