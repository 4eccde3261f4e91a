"""`sdd why`: from a line of code to the task, the brief, the findings and the rulings."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap

from sdd.domain.errors import UsageError
from sdd.domain.facts import RoundJudged, Ruling
from sdd.domain.findings.fates import TrackedFinding, track_findings
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.roles import ROLES
from sdd.domain.text import count
from sdd.git.blame import BlamedLine, blame, lines_at, same_line, split_lines
from sdd.git.command import Git
from sdd.git.history import History
from sdd.store.archive import is_discarded, text_of
from sdd.store.run import Run
from sdd.views.run_result import FindingSummary, RulingSummary


@dataclass(frozen=True)
class LineOrigin:
    run: Run
    judged: RoundJudged
    """The pass that produced the commit."""
    blamed: BlamedLine
    where: str = ""
    """A note on where the line was found, if not directly in the checkout."""

    @property
    def findings(self) -> list[TrackedFinding]:
        root = Key(self.judged.work_item).root
        return [
            tracked
            for tracked in track_findings(self.run.state)
            if root in (Key(tracked.work_item).root, Key.of_finding(tracked.finding.id).root)
            or (not tracked.tasks and self._is_on_this_work(tracked))
        ]

    def _is_on_this_work(self, tracked: TrackedFinding) -> bool:
        """Whether a finding about the whole branch points at a line that this work wrote."""
        path, _, rest = tracked.finding.location.partition(":")
        state, number = self.run.state, re.match(r"\d+", rest)
        reviewed = state.work.opened.get(Key.of_finding(tracked.finding.id))
        if path != self.blamed.path or not (number and reviewed):
            return path == self.blamed.path
        git, key = Git(self.run.paths.workspace.parents[2]), self.judged.work_item
        found = blame(git, path, int(number[0]), reviewed.start.head)
        commits = f"{state.work.opened[key].base}..{state.work.loop_of(key).head}"
        own = git.maybe("rev-list", commits) or ""
        return not found or found.commit in own.split()

    @property
    def rulings(self) -> dict[str, Ruling]:
        tasks, found = set(self.judged.tasks), [tracked.ruling for tracked in self.findings]
        # Pre-flight's ruling is for every task unless it names some. Any other is for its own work.
        roots = ("preflight", Key(self.judged.work_item).root)
        unnamed = [
            entry.fact
            for entry in self.run.entries
            if isinstance(entry.fact, Ruling) and not entry.fact.named
            if Key(entry.key).root in roots and not entry.fact.setting
        ]
        return {
            id: ruling
            for id, ruling in self.run.state.rulings.in_force().items()
            if ruling in found or ruling in unnamed or tasks.intersection(ruling.named)
        }

    @property
    def brief(self) -> str:
        blob = self.judged.loop.brief
        return (blob and text_of(self.run, blob)) or ""

    @property
    def writer(self) -> str:
        round = Key(self.judged.work_item).round(self.judged.loop.round)
        began = (attempt.began for attempt in reversed(self.run.state.usage.attempts))
        writers = (b for b in began if ROLES[b.role].kind == "writes")
        return next((b.model for b in writers if Key(b.step).parent == round), "")

    def result(self) -> "WhyResult":
        return WhyResult(
            **vars(self.blamed),
            run=self.run.paths.name,
            source=self.run.state.started.source,
            tasks=list(self.judged.tasks),
            round=self.judged.loop.round,
            model=self.writer,
            brief=self.brief,
            findings=[
                TrackedFindingSummary(
                    **vars(FindingSummary.of(t.finding, self.run.state, t.label)),
                    fate=t.fate,
                    detail=t.detail,
                )
                for t in self.findings
            ],
            rulings=list(starmap(RulingSummary.of, self.rulings.items())),
        )


@dataclass(frozen=True)
class TrackedFindingSummary(FindingSummary):
    fate: str
    detail: str


@dataclass(frozen=True)
class WhyResult(BlamedLine):
    run: str
    source: str
    tasks: list[str]
    round: int
    model: str
    brief: str
    findings: list[TrackedFindingSummary]
    rulings: list[RulingSummary]


@dataclass(frozen=True)
class NotFromARun:
    """No recorded run wrote the line."""

    run: None
    commit: Commit | None


def result_of(found: LineOrigin | BlamedLine | None) -> WhyResult | NotFromARun:
    if not isinstance(found, LineOrigin):
        return NotFromARun(None, found.commit if found else None)
    return found.result()


class Search:
    def __init__(self, git: Git, path: str, line: int) -> None:
        self._git, self._path, self._line = git, path, line
        file = git.cwd / path
        self._lines = split_lines(os.fsdecode(file.read_bytes())) if file.is_file() else []
        self._longest = len(self._lines)
        self.here = blame(git, path, line) if line <= len(self._lines) else None

    def among(self, runs: Sequence[Run], prefer_branch: bool) -> LineOrigin | None:
        """Raises UsageError if there is no such line anywhere."""
        works = [_RunCommits(run, self._git) for run in reversed(runs)]
        in_checkout = (work.origin(self.here) for work in works)
        in_runs = (self._in_run(work) for work in works)
        for origins in (in_runs, in_checkout) if prefer_branch else (in_checkout, in_runs):
            if origin := next(filter(None, origins), None):
                return origin
        if not self._longest:
            raise UsageError(f"there is no text in {self._path}, here or on a run's branch")
        if self._line > self._longest:
            raise UsageError(f"{self._path} has only {count(self._longest, 'line')}")
        return None

    def _in_run(self, work: "_RunCommits") -> LineOrigin | None:
        """Searches work that is not in the checkout's history: unmerged, squashed, uncommitted."""
        git, started, commit = self._git, work.run.state.started, self.here and self.here.commit
        if work.head not in work.history.trees or git.is_ancestor(work.head, "HEAD"):
            return None
        theirs = lines_at(git, work.head, self._path)
        exists = self._line <= len(self._lines)
        if exists and not (commit and git.is_ancestor(commit, started.base)):
            # The line is newer than the run's base, so it may be a copy of the run's.
            if line := same_line(self._lines, self._line, theirs):
                where = f"(matched by its text to line {line} of the run's work)"
                found = blame(git, self._path, line, work.head)
                return work.origin(found and replace(found, line=self._line), where)
            return None
        if is_discarded(work.run) or not git.commit_of(f"refs/heads/{started.branch}"):
            return None
        self._longest = max(self._longest, len(theirs))
        return work.origin(blame(git, self._path, self._line, work.head), f"(on {started.branch})")


class _RunCommits:
    def __init__(self, run: Run, git: Git) -> None:
        self.run, state = run, run.state
        self._passes = run.facts_of(RoundJudged)
        heads = [judged.loop.head for judged in self._passes]
        self.head: Commit = heads[-1] if heads and not state.plan.tasks else state.tip
        self.history = History(git, state.started.base, (*heads, self.head))

    def origin(self, blamed: BlamedLine | None, where: str = "") -> LineOrigin | None:
        if blamed and blamed.commit and (node := self.history.nodes.get(blamed.commit)):
            for judged in self._passes:  # the first pass that contains the commit wrote it
                if node.bit & self._written_in(judged):
                    return LineOrigin(self.run, judged, blamed, where)
        return None

    def _written_in(self, judged: RoundJudged) -> int:
        """Leaves out the target's and a person's commits, which a review's range may hold."""
        opened, head = self.run.state.work.opened[judged.work_item], judged.loop.head
        commits = self.history.between(opened.base, head)
        if not opened.tasks and self.run.state.started.kind.has_final_review:
            commits &= self.history.between(opened.merging or opened.start.head, head)
        return commits
