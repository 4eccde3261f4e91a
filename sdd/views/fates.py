"""Follows every finding from the review that raised it to its end."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from sdd.domain import facts
from sdd.domain.findings import Finding
from sdd.domain.state import State
from sdd.store.run import Run

Fate: TypeAlias = Literal[
    "missing", "open", "pending", "parked", "carried", "deferred", "dropped", "addressed"
]
"""In the order in which they deserve a reader's attention."""


@dataclass
class Trace:
    finding: Finding
    label: str
    tasks: tuple[str, ...]
    subject: str
    """The work that must settle it."""
    fate: Fate = "missing"
    detail: str = ""
    ruling: facts.Parked | facts.Carried | None = None
    closed_by: facts.Judged | None = None


def root_of(subject: str) -> str:
    """The resolution of a task's merge belongs to the task."""
    return subject.partition("/merge-")[0]


def label_of(tasks: tuple[str, ...], otherwise: str = "Final review") -> str:
    return f"Task{'s' * (len(tasks) > 1)} {', '.join(tasks)}" if tasks else otherwise


def trace_findings(run: Run) -> list[Trace]:
    tracer = _Tracer()
    for entry in run.entries:
        tracer.take(entry.fact)
    for trace in tracer.traces:
        _explain_loose_end(trace, run.state)
    return tracer.traces


class _Tracer:
    def __init__(self) -> None:
        self.traces: list[Trace] = []
        self._live: dict[str, Trace] = {}

    def take(self, fact: facts.Fact) -> None:
        match fact:
            case facts.Judged():
                self._judged(fact)
            case facts.Deferred():
                trace = self._trace(fact.finding, fact.label, fact.tasks)
                trace.fate = "deferred"
                del self._live[fact.finding.id]
            case facts.Parked():
                trace = self._trace(fact.finding, fact.label, fact.tasks)
                trace.fate, trace.detail, trace.ruling = "parked", fact.why, fact
                del self._live[fact.finding.id]
            case facts.Carried():
                trace = self._trace(fact.finding, fact.label, fact.tasks)
                trace.fate, trace.ruling = "carried", fact
            case facts.Opened():
                self._opened(fact)
            case facts.Imported(means="set aside"):
                text = fact.line.partition("(deferred):")[2].strip() or fact.line
                finding = Finding(id="imported", severity="minor", text=text)
                self.traces.append(Trace(finding, label_of(fact.tasks), fact.tasks, "", "deferred"))
            case facts.Finished():
                for finding in fact.open:
                    trace = self._trace(finding, "Result", ())
                    trace.fate, trace.detail = "open", "reported when the run ended"

    def _trace(self, finding: Finding, label: str, tasks: tuple[str, ...]) -> Trace:
        if finding.id not in self._live:
            self._live[finding.id] = Trace(finding, label, tasks, finding.id.rpartition(":")[0])
            self.traces.append(self._live[finding.id])
        return self._live[finding.id]

    def _judged(self, judged: facts.Judged) -> None:
        for id in filter(self._live.__contains__, judged.addressed):
            trace = self._live.pop(id)
            trace.fate, trace.closed_by = "addressed", judged
            where = "" if judged.subject == trace.finding.id.rpartition(":")[0] else "final "
            trace.detail = f"in {where}fix round {judged.standing.round}"
        for finding in judged.raised:
            self._trace(finding, judged.label, judged.tasks).subject = judged.subject

    def _opened(self, opened: facts.Opened) -> None:
        owed = {finding.id for finding in opened.start.open}
        for id in filter(self._live.__contains__, (finding.id for finding in opened.carried)):
            trace = self._live[id]
            trace.fate = "missing" if id in owed else "carried"
            trace.subject = opened.subject
            trace.detail = f"into {label_of(opened.tasks).lower()}, whose review checks it"


def _explain_loose_end(trace: Trace, state: State) -> None:
    if trace.fate == "carried" and not trace.detail:
        trace.detail = "waits for the next dispatch"
        if state.finished and all(task in state.completed for task in trace.tasks):
            trace.fate, trace.detail = "missing", "carried, but no dispatch took it up"
    elif trace.fate == "missing":
        root, is_plan = root_of(trace.subject), state.started.workflow == "run"
        current = (state.final, *(state.underway.get(task) for task in trace.tasks))
        at_work = not is_plan or root in (opened.subject for opened in current if opened)
        if at_work and not state.finished:
            trace.fate, trace.detail = "pending", "the work is not over"
        elif is_plan and not at_work and root in state.opened and root not in state.landed:
            trace.fate, trace.detail = "dropped", "that work was started over"
        else:
            trace.detail = "nothing in the record settles it"
