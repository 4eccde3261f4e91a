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
    "missing", "open", "pending", "parked", "carried", "deferred", "dropped", "lapsed", "addressed"
]
"""Ordered from most to least urgent."""


@dataclass
class TrackedFinding:
    finding: Finding
    label: str
    tasks: tuple[str, ...]
    work_item: str
    """The key of the work item that must resolve the finding."""
    fate: FindingStatus = "missing"
    detail: str = ""
    ruling: facts.Parked | facts.Carried | None = None
    closed_by: facts.RoundJudged | None = None
    proved_by: str = ""
    """The reproduction that the controller saw fail."""


def root_of(key: str) -> Key:
    """The top-level work item of a key. Resolving a task's merge counts as part of the task."""
    return Key(key).root


def label_of(tasks: Sequence[str], otherwise: str = "Final review") -> str:
    return f"Task{'s' * (len(tasks) > 1)} {', '.join(tasks)}" if tasks else otherwise


def track_findings(run: Run) -> list[TrackedFinding]:
    tracker = _Tracker(run.state)
    for entry in run.entries:
        tracker.apply(entry.fact)
    for tracked in tracker.findings:
        _explain_unresolved(tracked, run.state)
        confirmed = tracked.finding.repro if tracked.finding.confirmed else ""
        tracked.proved_by = tracker.proofs.get(tracked.finding.id, confirmed)
    return tracker.findings


class _Tracker:
    def __init__(self, state: State) -> None:
        self._state = state
        self.findings: list[TrackedFinding] = []
        self.proofs: dict[str, str] = {}
        self._unresolved: dict[str, TrackedFinding] = {}

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.RoundJudged():
                self._judged(fact)
            case facts.ReproRun(meaning="confirmed" | "corrected"):
                self.proofs[fact.finding] = fact.run.command
            case facts.ReproRun(meaning="unconfirmed"):
                self.proofs[fact.finding] = ""
            case facts.Deferred():
                tracked = self._track(fact.finding, fact.label, fact.tasks)
                tracked.fate = "deferred"
                del self._unresolved[fact.finding.id]
            case facts.Parked():
                if fact.topic == "maybe-wanted":
                    self._take_up_again(fact.finding)
                tracked = self._track(fact.finding, fact.label, fact.tasks)
                tracked.fate, tracked.detail, tracked.ruling = "parked", fact.why, fact
                del self._unresolved[fact.finding.id]
            case facts.Carried():
                tracked = self._track(fact.finding, fact.label, fact.tasks)
                tracked.fate, tracked.ruling = "carried", fact
            case facts.WorkStarted():
                self._opened(fact)
            case facts.Imported(means="set aside"):
                label = label_of(fact.tasks)
                self.findings.append(
                    TrackedFinding(fact.finding, label, fact.tasks, "", "deferred")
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
            where = "" if judged.work_item == Key.of_finding(tracked.finding.id) else "final "
            if where and self._state.feedback:
                tracked.detail = f"after feedback, in attempt {judged.loop.round + 1}"
                continue
            if judged.work_item in self._state.user.requests:
                where = f"{judged.label.lower()}, "
            tracked.detail = f"in {where}fix round {judged.loop.round}"
        for finding in judged.raised:
            self._track(finding, judged.label, judged.tasks).work_item = judged.work_item

    def _opened(self, opened: facts.WorkStarted) -> None:
        must_fix = {finding.id for finding in opened.start.open}
        if opened.work_item in self._state.user.requests:
            self._send_back(opened)
        for id in filter(self._unresolved.__contains__, (finding.id for finding in opened.carried)):
            tracked = self._unresolved[id]
            tracked.fate = "missing" if id in must_fix else "carried"
            tracked.work_item = opened.work_item
            tracked.detail = f"into {label_of(opened.tasks).lower()}, whose review checks it"

    def _take_up_again(self, finding: Finding) -> None:
        for tracked in self.findings:
            if tracked.finding.id == finding.id:
                self._unresolved[finding.id], tracked.closed_by = tracked, None

    def _send_back(self, opened: facts.WorkStarted) -> None:
        for finding in opened.start.open:
            self._take_up_again(finding)
            tracked = self._track(finding, Key(opened.work_item).label, ())
            tracked.finding, tracked.work_item = finding, opened.work_item
            tracked.fate, tracked.detail, tracked.ruling = "missing", "", None


def _is_replaced(id: str, state: State) -> bool:
    ending = state.finished if state.started.kind.has_final_review else None
    return ending is not None and id not in {finding.id for finding in ending.open}


def _explain_unresolved(tracked: TrackedFinding, state: State) -> None:
    id, ruling = tracked.finding.id, tracked.ruling
    is_fixed = id in state.findings.fixed
    overruled = (state.rulings_by_id()[name] for name in state.user.overruled)
    if tracked.fate != "addressed" and id in state.findings.lapsed:
        tracked.fate, tracked.detail, tracked.ruling = "lapsed", "the user took a task out", None
    elif tracked.fate == "deferred" and id in state.findings.not_repeated:
        tracked.fate, tracked.detail = "dropped", "a later verdict replaced the one that raised it"
    elif ruling and (is_fixed or ruling in overruled) and tracked.fate != "addressed":
        tracked.fate = "addressed" if is_fixed else "pending"
        tracked.detail, tracked.ruling = "as the user overruled it", None
    elif tracked.fate == "open" and tracked.finding.reopens and _is_replaced(id, state):
        tracked.fate, tracked.detail = "dropped", "a later final review ran its reproduction again"
    elif tracked.fate == "missing" and id in state.user.unmet and not state.finished:
        tracked.fate, tracked.detail = "pending", "it goes to the final review"
    elif tracked.fate == "carried" and not tracked.detail:
        tracked.detail = "waits for the next dispatch"
        if state.finished and all(task in state.completed for task in tracked.tasks):
            tracked.fate, tracked.detail = "missing", "carried, but no dispatch took it up"
    elif tracked.fate == "missing":
        root, is_plan = root_of(tracked.work_item), state.started.kind.has_tasks
        active = not is_plan or state.is_current(root)
        if active and not state.finished:
            tracked.fate, tracked.detail = "pending", "the work is not over"
        elif is_plan and not active and root in state.opened and root not in state.landed:
            tracked.fate, tracked.detail = "dropped", "that work was started over"
        else:
            tracked.detail = "nothing in the record settles it"
