"""What has become of each finding, in the words of the report and the audit."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from sdd.domain import facts
from sdd.domain.findings.life import Life
from sdd.domain.keys import Key
from sdd.domain.state import State

Fate: TypeAlias = Literal[
    "missing", "open", "pending", "parked", "carried", "deferred", "dropped", "lapsed", "addressed"
]
"""Ordered from most to least urgent. `missing` means that the record is at fault."""


@dataclass
class TrackedFinding(Life):
    fate: Fate = "missing"

    @property
    def ruling(self) -> facts.Parked | facts.Carried | None:
        """The ruling that parks or carries it."""
        return self.set_aside if isinstance(self.set_aside, facts.Parked) else self.carried_by

    @property
    def closed_by(self) -> facts.RoundJudged | None:
        return self.cause if isinstance(self.cause, facts.RoundJudged) else None

    @property
    def proved_by(self) -> str:
        """The reproduction that the controller saw fail."""
        return self.finding.repro if self.finding.confirmed else ""


def track_findings(state: State) -> list[TrackedFinding]:
    tracked = [TrackedFinding(**vars(life)) for life in state.findings.lives.values()]
    for one in tracked:
        one.fate, one.detail = _fate(state, one)
    return tracked


def _fate(state: State, life: Life) -> tuple[Fate, str]:
    if life.reported:
        return "open", "reported when the run ended"
    match life.status:
        case "open":
            return _fate_of_open(state, life)
        case "carried" if state.finished and {*life.tasks} <= state.tasks.completed.keys():
            return "missing", "carried, but no dispatch took it up"
        case "parked" if life.finding.correction:
            return "dropped", "its probe was wrong, and has been replaced"
        case "handed on":
            return "carried", life.detail
        case "overruled":
            return "pending", life.detail
        case "fixed":
            return "addressed", life.detail
    return life.status, life.detail


def _fate_of_open(state: State, life: Life) -> tuple[Fate, str]:
    root, finding = Key(life.work_item).root, life.finding
    is_current = state.work.is_current(root)
    if not state.finished and finding in state.findings.left_over():
        return "pending", "it goes to the final review"
    if not state.finished and is_current:
        return "pending", "the work is not over"
    if state.work.is_abandoned(root):
        return "dropped", "that work was started over"
    if root.is_final and not is_current and (finding.reopens or finding.source != "judge"):
        return "dropped", "a later final review runs its command again"
    return "missing", "nothing in the record settles it"
