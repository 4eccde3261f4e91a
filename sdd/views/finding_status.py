"""Follows every finding from the review that raised it to its end."""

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
"""In the order in which they deserve a reader's attention."""


@dataclass
class TrackedFinding:
    finding: Finding
    label: str
    tasks: tuple[str, ...]
    subject: str
    """The work that must settle it."""
    fate: FindingStatus = "missing"
    detail: str = ""
    ruling: facts.Parked | facts.Carried | None = None
    closed_by: facts.RoundJudged | None = None


def root_of(subject: str) -> Key:
    """The resolution of a task's merge belongs to the task."""
    return Key(subject).root


def label_of(tasks: Sequence[str], otherwise: str = "Final review") -> str:
    return f"Task{'s' * (len(tasks) > 1)} {', '.join(tasks)}" if tasks else otherwise


def track_findings(run: Run) -> list[TrackedFinding]:
    tracer = _Tracer()
    for entry in run.entries:
        tracer.take(entry.fact)
    for tracked in tracer.traces:
        _explain_loose_end(tracked, run.state)
    return tracer.traces


class _Tracer:
    def __init__(self) -> None:
        self.traces: list[TrackedFinding] = []
        self._live: dict[str, TrackedFinding] = {}

    def take(self, fact: facts.Fact) -> None:
        match fact:
            case facts.RoundJudged():
                self._judged(fact)
            case facts.Deferred():
                tracked = self._trace(fact.finding, fact.label, fact.tasks)
                tracked.fate = "deferred"
                del self._live[fact.finding.id]
            case facts.Parked():
                tracked = self._trace(fact.finding, fact.label, fact.tasks)
                tracked.fate, tracked.detail, tracked.ruling = "parked", fact.why, fact
                del self._live[fact.finding.id]
            case facts.Carried():
                tracked = self._trace(fact.finding, fact.label, fact.tasks)
                tracked.fate, tracked.ruling = "carried", fact
            case facts.WorkStarted():
                self._opened(fact)
            case facts.Imported(means="set aside"):
                finding = Finding(id="imported", severity="minor", text=fact.deferred_text)
                self.traces.append(
                    TrackedFinding(finding, label_of(fact.tasks), fact.tasks, "", "deferred")
                )
            case facts.Finished():
                for finding in fact.open:
                    tracked = self._trace(finding, "Result", ())
                    tracked.fate, tracked.detail = "open", "reported when the run ended"

    def _trace(self, finding: Finding, label: str, tasks: tuple[str, ...]) -> TrackedFinding:
        if finding.id not in self._live:
            self._live[finding.id] = TrackedFinding(
                finding, label, tasks, Key.of_finding(finding.id)
            )
            self.traces.append(self._live[finding.id])
        return self._live[finding.id]

    def _judged(self, judged: facts.RoundJudged) -> None:
        for id in filter(self._live.__contains__, judged.addressed):
            tracked = self._live.pop(id)
            tracked.fate, tracked.closed_by = "addressed", judged
            where = "" if judged.subject == Key.of_finding(tracked.finding.id) else "final "
            tracked.detail = f"in {where}fix round {judged.standing.round}"
        for finding in judged.raised:
            self._trace(finding, judged.label, judged.tasks).subject = judged.subject

    def _opened(self, opened: facts.WorkStarted) -> None:
        owed = {finding.id for finding in opened.start.open}
        for id in filter(self._live.__contains__, (finding.id for finding in opened.carried)):
            tracked = self._live[id]
            tracked.fate = "missing" if id in owed else "carried"
            tracked.subject = opened.subject
            tracked.detail = f"into {label_of(opened.tasks).lower()}, whose review checks it"


def _explain_loose_end(tracked: TrackedFinding, state: State) -> None:
    if tracked.fate == "carried" and not tracked.detail:
        tracked.detail = "waits for the next dispatch"
        if state.finished and all(task in state.completed for task in tracked.tasks):
            tracked.fate, tracked.detail = "missing", "carried, but no dispatch took it up"
    elif tracked.fate == "missing":
        root, is_plan = root_of(tracked.subject), state.started.workflow == "run"
        current = (state.final, *(state.underway.get(task) for task in tracked.tasks))
        at_work = not is_plan or root in (opened.subject for opened in current if opened)
        if at_work and not state.finished:
            tracked.fate, tracked.detail = "pending", "the work is not over"
        elif is_plan and not at_work and root in state.opened and root not in state.landed:
            tracked.fate, tracked.detail = "dropped", "that work was started over"
        else:
            tracked.detail = "nothing in the record settles it"
