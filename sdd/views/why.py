"""`sdd why`: from a line of code to the task, the brief, the findings and the rulings."""

import os
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sdd.domain.errors import UsageError
from sdd.domain.facts import Judged, Ruling
from sdd.domain.model import Commit
from sdd.domain.text import count, one_line, printable
from sdd.effects.blame import Blamed, blame, lines_at, same_line, split_lines
from sdd.effects.git import Git
from sdd.effects.history import History
from sdd.store.archive import is_discarded, text_of
from sdd.store.run import Run
from sdd.views.closing import ruling_in_full
from sdd.views.fates import Trace, label_of, root_of, trace_findings
from sdd.views.layout import heading, section


@dataclass(frozen=True)
class Origin:
    run: Run
    judged: Judged
    """The pass whose work holds the commit."""
    blamed: Blamed
    where: str = ""
    """Said when the line was not simply read in the checkout."""

    @property
    def findings(self) -> list[Trace]:
        root = root_of(self.judged.subject)
        return [
            trace
            for trace in trace_findings(self.run)
            if root in (root_of(trace.subject), root_of(trace.finding.id.rpartition(":")[0]))
            or trace.finding.location.partition(":")[0] == self.blamed.path
        ]

    @property
    def rulings(self) -> list[Ruling]:
        tasks, found = set(self.judged.tasks), [trace.ruling for trace in self.findings]
        return [
            ruling
            for ruling in self.run.state.rulings
            if ruling in found or not (named := {*ruling.tasks, *ruling.affects}) or named & tasks
        ]

    @property
    def brief(self) -> str:
        blob = self.judged.standing.brief
        return (blob and text_of(self.run, blob)) or ""

    @property
    def writer(self) -> str:
        step = f"{self.judged.subject}/round-{self.judged.standing.round}/write"
        began = (attempt.began for attempt in reversed(self.run.state.meters.attempts))
        return next((b.model for b in began if b.step.startswith(step)), "")

    def as_json(self) -> dict[str, Any]:
        return vars(self.blamed) | {
            "run": self.run.place.name,
            "source": self.run.state.started.source,
            "tasks": self.judged.tasks,
            "round": self.judged.standing.round,
            "model": self.writer,
            "brief": self.brief,
            "findings": [
                trace.finding.model_dump(include={"id", "severity", "text", "location"})
                | {"fate": trace.fate, "detail": trace.detail}
                for trace in self.findings
            ],
            "rulings": [
                ruling.model_dump(include={"what", "why", "cost_if_wrong", "about"})
                for ruling in self.rulings
            ],
        }

    def as_text(self) -> str:
        blamed, judged, state = self.blamed, self.judged, self.run.state
        cards = state.outline.by_id
        work = label_of(judged.tasks, "The final review" if cards else judged.label)
        titles = "; ".join(cards[id].title for id in judged.tasks if id in cards)
        when = f"fix round {r}" if (r := judged.standing.round) else "the first attempt"
        when += " at resolving its merge" * (root_of(judged.subject) != judged.subject)
        lines = [
            heading(f"{blamed.path}:{blamed.line} {self.where}"),
            f"    {one_line(blamed.text, 200)}",
            "",
            heading(f"{work}: {titles}" if titles else work),
            f"  run      {one_line(state.started.source)}",
            f"  commit   {(blamed.commit or '')[:7]} {one_line(blamed.subject)}",
            f"  written  in {when}{one_line(self.writer) and f', by {one_line(self.writer)}'}",
            *section("Findings", map(_finding, self.findings)),
            *section("Rulings", map(ruling_in_full, self.rulings)),
        ]
        if self.brief:
            lines += ["", heading("Brief"), textwrap.indent(printable(self.brief).strip(), "  ")]
        return "\n".join(lines)


def _finding(trace: Trace) -> str:
    detail = f" {trace.detail}" if trace.fate in ("addressed", "carried") else ""
    return f"[{trace.finding.severity}, {trace.fate}{detail}] {trace.finding.in_full}"


class Search:
    def __init__(self, git: Git, path: str, line: int) -> None:
        self._git, self._path, self._line = git, path, line
        file = git.cwd / path
        self._lines = split_lines(os.fsdecode(file.read_bytes())) if file.is_file() else []
        self._longest = len(self._lines)
        self.here = blame(git, path, line) if line <= len(self._lines) else None

    def among(self, runs: Sequence[Run], prefer_branch: bool) -> Origin | None:
        """Raises UsageError if there is no such line anywhere."""
        works = [_Work(run, self._git) for run in reversed(runs)]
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

    def _in_run(self, work: "_Work") -> Origin | None:
        """For work that is not in the checkout's history: unmerged, squashed or uncommitted."""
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


class _Work:
    def __init__(self, run: Run, git: Git) -> None:
        self.run, state = run, run.state
        self._passes = [entry.fact for entry in run.entries if isinstance(entry.fact, Judged)]
        heads = [judged.standing.head for judged in self._passes]
        self.head: Commit = heads[-1] if heads and not state.outline.cards else state.tip
        self.history = History(git, state.started.base, (*heads, self.head))

    def origin(self, blamed: Blamed | None, where: str = "") -> Origin | None:
        if blamed and blamed.commit and (node := self.history.nodes.get(blamed.commit)):
            for judged in self._passes:  # the first to hold it is the one that wrote it
                base = self.run.state.opened[judged.subject].base
                if node.bit & self.history.between(base, judged.standing.head):
                    return Origin(self.run, judged, blamed, where)
        return None
