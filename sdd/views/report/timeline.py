"""The dispatches on one time axis, with a lane for each work item."""

import time
from dataclasses import dataclass, field

from sdd.domain.roles import ROLES
from sdd.store.run import Run
from sdd.views.finding_status import label_of
from sdd.views.log import DispatchSummary, dispatches

LONGEST_SILENCE = 1800
"""Idle seconds after which the axis is cut, so that a long pause does not squeeze the bars."""
_STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 43200, 86400)


@dataclass(frozen=True)
class Bar:
    dispatch: DispatchSummary
    start: float
    seconds: float

    @property
    def kind(self) -> str:
        kind = ROLES[self.dispatch.role].kind
        return "fixes" if kind == "writes" and self.dispatch.round else kind


@dataclass
class Timeline:
    lanes: dict[str, list[Bar]] = field(default_factory=dict)
    cuts: list[tuple[float, float]] = field(default_factory=list)
    """Each cut's position on the axis, and the seconds left out there."""
    seconds: float = 0

    def percent(self, seconds: float) -> float:
        return round(100 * seconds / (self.seconds or 1), 3)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        step = next((s for s in _STEPS if self.seconds / s <= 5), int(self.seconds) // 5)
        size, unit = next(u for u in ((3600, "h"), (60, "min"), (1, "s")) if step >= u[0])
        marks = range(0, int(self.seconds * 0.84) + 1, step)  # a last label needs room
        return [(self.percent(at), f"{at // size} {unit}" if at else "0") for at in marks]


def timeline_of(run: Run) -> Timeline:
    timeline, listed = Timeline(), dispatches(run)
    origin = listed[0].began_at if listed else 0
    for dispatch in sorted(listed, key=lambda d: d.began_at):
        idle = dispatch.began_at - origin - timeline.seconds
        if idle > LONGEST_SILENCE:
            timeline.cuts.append((timeline.seconds, idle))
            origin += idle
        running = dispatch.outcome == "running"
        seconds = time.time() - dispatch.began_at if running else dispatch.seconds
        bar = Bar(dispatch, dispatch.began_at - origin, seconds)
        timeline.lanes.setdefault(_lane(run, dispatch), []).append(bar)
        timeline.seconds = max(timeline.seconds, bar.start + seconds)
    return timeline


def _lane(run: Run, dispatch: DispatchSummary) -> str:
    if not run.state.started.has_final_review:
        return dispatch.role.capitalize()
    return label_of(
        dispatch.tasks, "Pre-flight" if dispatch.role == "preflight" else "Final review"
    )
