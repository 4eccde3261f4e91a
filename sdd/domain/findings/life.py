"""A finding's life: the states that it can be in, and the moves between them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from sdd.domain import facts
from sdd.domain.findings import Finding

Status: TypeAlias = Literal[
    "open",  # a work item has to settle it
    "addressed",  # a pass of that work item closed it
    "fixed",  # later work, which began with it, closed it and landed
    "deferred",  # it is small enough to wait
    "parked",  # a ruling sets it aside
    "carried",  # a ruling leaves it to the next work item
    "handed on",  # that work item has it, and its review checks it
    "overruled",  # the user withdrew the ruling, and their own words stand for it
    "lapsed",  # the user took a task or a requirement out
    "dropped",  # a later verdict, or later words of the user, replaced it
]
SetAside: TypeAlias = facts.Deferred | facts.Parked | facts.Imported

_ANY: tuple[Status, ...] = get_args(Status)
_COMES_FROM: dict[Status, tuple[Status, ...]] = {
    "open": _ANY,
    "deferred": _ANY,
    "parked": _ANY,
    "carried": _ANY,
    "handed on": ("open", "addressed", "carried", "handed on"),
    "addressed": ("open", "carried", "handed on"),
    "fixed": ("addressed", "overruled"),
    "overruled": ("parked", "carried", "handed on"),
    "lapsed": ("open", "addressed", "deferred", "parked", "carried", "overruled"),
    "dropped": ("open", "deferred", "parked"),
}


@dataclass
class Life:
    finding: Finding
    """As it was last recorded. It is confirmed if a reproduction proved it, in any status."""
    short_id: str
    """The id that people see, such as `F5`."""
    label: str
    tasks: tuple[str, ...]
    work_item: str
    """The work item that has it, or had it last."""
    status: Status = "open"
    detail: str = ""
    """Why or where it got its status."""
    cause: facts.Fact | None = None
    """The ruling, deferral or pass behind its status."""
    carried_by: facts.Carried | None = None
    """It outlasts the status, so that the finding is carried again if work on it is abandoned."""
    overruled_by: str = ""
    """The id of the finding that holds the user's words."""
    sent_back: bool = False
    """The user has asked to have it fixed."""
    reported: bool = False
    """A verdict listed it as open, and it has not moved since."""

    def move(self, to: Status, cause: facts.Fact | None = None, detail: str = "") -> None:
        """Does nothing if no such move starts from the present status."""
        if self.status in _COMES_FROM[to]:
            self.status, self.cause, self.detail, self.reported = to, cause, detail, False
            if to not in ("open", "addressed", "carried", "handed on"):
                self.carried_by = None

    @property
    def set_aside(self) -> SetAside | None:
        """The fact that defers or parks it. Nothing is left of one whose probe was at fault."""
        holds = self.status in ("deferred", "parked") and not self.finding.correction
        return self.cause if holds and isinstance(self.cause, SetAside) else None


def may_wait(severity: str, outside_fix: bool, review_follows: bool) -> bool:
    """Whether a judge's finding may be deferred. A final review is shown those that were."""
    return severity == "minor" or (outside_fix and review_follows)
