"""Tracks the status of every finding, starting from the review that raised it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from sdd.domain import facts
from sdd.domain.findings import Finding
from sdd.domain.keys import Key
from sdd.domain.state import State
from sdd.store.run import Run

FindingStatus: TypeAlias = Literal[
    "missing", "open", "pending", "parked", "carried", "deferred", "dropped", "addressed"
]
"""Ordered from most to least urgent."""


@dataclass
class TrackedFinding:
    finding: Finding
    label: str
    tasks: tuple[str, ...]
    subject: str
    """The key of the work item that must resolve the finding."""
    fate: FindingStatus = "missing"
    detail: str = ""
    ruling: facts.Parked | facts.Carried | None = None
    closed_by: facts.RoundJudged | None = None


def root_of(key: str) -> Key:
    """The top-level work item of a key. Resolving a task's merge counts as part of the task."""
    return Key(key).root


def label_of(tasks: Sequence[str], otherwise: str = "Final review") -> str:
    return f"Task{'s' * (len(tasks) > 1)} {', '.join(tasks)}" if tasks else otherwise


def track_findings(run: Run) -> list[TrackedFinding]:
    tracker = _Tracker()
    for entry in run.entries:
        tracker.apply(entry.fact)
    for tracked in tracker.findings:
        _explain_unresolved(tracked, run.state)
    return tracker.findings


class _Tracker:
    def __init__(self) -> None:
        self.findings: list[TrackedFinding] = []
        self._unresolved: dict[str, TrackedFinding] = {}

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.RoundJudged():
                self._judged(fact)
            case facts.Deferred():
                tracked = self._track(fact.finding, fact.label, fact.tasks)
                tracked.fate = "deferred"
                del self._unresolved[fact.finding.id]
            case facts.Parked():
                tracked = self._track(fact.finding, fact.label, fact.tasks)
                tracked.fate, tracked.detail, tracked.ruling = "parked", fact.why, fact
                del self._unresolved[fact.finding.id]
            case facts.Carried():
                tracked = self._track(fact.finding, fact.label, fact.tasks)
                tracked.fate, tracked.ruling = "carried", fact
            case facts.WorkStarted():
                self._opened(fact)
            case facts.Imported(means="set aside"):
                finding = Finding(id="imported", severity="minor", text=fact.deferred_text)
                self.findings.append(
                    TrackedFinding(finding, label_of(fact.tasks), fact.tasks, "", "deferred")
                )
            case facts.Finished():
                for finding in fact.open:
                    tracked = self._track(finding, "Result", ())
                    tracked.fate, tracked.detail = "open", "reported when the run ended"

    def _track(self, finding: Finding, label: str, tasks: tuple[str, ...]) -> TrackedFinding:
        if finding.id not in self._unresolved:
            self._unresolved[finding.id] = TrackedFinding(
                finding, label, tasks, Key.of_finding(finding.id)
            )
            self.findings.append(self._unresolved[finding.id])
        return self._unresolved[finding.id]

    def _judged(self, judged: facts.RoundJudged) -> None:
        for id in filter(self._unresolved.__contains__, judged.addressed):
            tracked = self._unresolved.pop(id)
            tracked.fate, tracked.closed_by = "addressed", judged
            where = "" if judged.subject == Key.of_finding(tracked.finding.id) else "final "
            tracked.detail = f"in {where}fix round {judged.standing.round}"
        for finding in judged.raised:
            self._track(finding, judged.label, judged.tasks).subject = judged.subject

    def _opened(self, opened: facts.WorkStarted) -> None:
        must_fix = {finding.id for finding in opened.start.open}
        for id in filter(self._unresolved.__contains__, (finding.id for finding in opened.carried)):
            tracked = self._unresolved[id]
            tracked.fate = "missing" if id in must_fix else "carried"
            tracked.subject = opened.subject
            tracked.detail = f"into {label_of(opened.tasks).lower()}, whose review checks it"


def _explain_unresolved(tracked: TrackedFinding, state: State) -> None:
    if tracked.fate == "carried" and not tracked.detail:
        tracked.detail = "waits for the next dispatch"
        if state.finished and all(task in state.completed for task in tracked.tasks):
            tracked.fate, tracked.detail = "missing", "carried, but no dispatch took it up"
    elif tracked.fate == "missing":
        root, is_plan = root_of(tracked.subject), state.started.workflow == "run"
        current = (state.final, *(state.underway.get(task) for task in tracked.tasks))
        active = not is_plan or root in (opened.subject for opened in current if opened)
        if active and not state.finished:
            tracked.fate, tracked.detail = "pending", "the work is not over"
        elif is_plan and not active and root in state.opened and root not in state.landed:
            tracked.fate, tracked.detail = "dropped", "that work was started over"
        else:
            tracked.detail = "nothing in the record settles it"
