"""Dispatches, checks, setup and waits on one time axis, with a lane for each work item."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from sdd.domain import facts
from sdd.domain.keys import Key
from sdd.domain.ledger import label_of
from sdd.domain.roles import ROLES
from sdd.domain.text import elapsed
from sdd.store.run import Run
from sdd.views.log import dispatches

LONGEST_SILENCE = 1800
"""Idle seconds after which the axis is cut, so that a long pause does not squeeze the bars."""
_STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 43200, 86400)


@dataclass(frozen=True)
class Bar:
    lane: str
    kind: str
    start: float
    seconds: float
    title: str
    outcome: str = ""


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

    @property
    def kinds(self) -> set[str]:
        return {bar.kind for bars in self.lanes.values() for bar in bars}


def timeline_of(run: Run) -> Timeline:
    timeline = Timeline()
    bars = sorted((*_dispatches(run), *_commands(run), *_pauses(run)), key=lambda bar: bar.start)
    origin = bars[0].start if bars else 0
    for bar in bars:
        idle = bar.start - origin - timeline.seconds
        if idle > LONGEST_SILENCE:
            timeline.cuts.append((timeline.seconds, idle))
            origin += idle
        timeline.lanes.setdefault(bar.lane, []).append(replace(bar, start=bar.start - origin))
        timeline.seconds = max(timeline.seconds, bar.start - origin + bar.seconds)
    return timeline


def _dispatches(run: Run) -> Iterator[Bar]:
    """Each dispatch, and the wait for its provider that followed it."""
    for d, attempt in zip(dispatches(run), run.state.usage.attempts, strict=True):
        lane, kind = _lane(run, Key(d.step), d.role.capitalize()), str(ROLES[d.role].kind)
        kind = "fixes" if kind == "writes" and d.round else kind
        seconds = time.time() - d.began_at if d.outcome == "running" else d.seconds
        title = f"#{d.number} {d.role} on {d.model}, round {d.round}: {d.outcome}"
        title += f", {elapsed(seconds)}, {d.cost} {d.detail}"
        yield Bar(lane, kind, d.began_at, seconds, title, d.outcome)
        if waited := sum(spent.waited for spent in attempt.spent):
            title = f"waited {elapsed(waited)} for the provider"
            yield Bar(lane, "waits", attempt.seen_at, waited, title)


def _commands(run: Run) -> Iterator[Bar]:
    for entry in run.entries:
        for ran in entry.fact.times if isinstance(entry.fact, facts.CommandsTimed) else ():
            kind = "checks" if ran.kind == "check" else "setup"
            title = f"{ran.kind}: {ran.command}, {elapsed(ran.seconds)}"
            yield Bar(_lane(run, Key(entry.key), "Checks"), kind, ran.began_at, ran.seconds, title)


def _pauses(run: Run) -> Iterator[Bar]:
    """A pause longer than `LONGEST_SILENCE` has a short bar, and then a cut in the axis."""
    paused = None
    for entry in run.entries:
        if isinstance(entry.fact, facts.RunPaused):
            paused = paused or (entry.at, entry.fact.reason)
        elif paused and isinstance(entry.fact, facts.CommandStarted):
            (at, reason), paused = paused, None
            seconds = entry.at - at if entry.at - at <= LONGEST_SILENCE else 0
            yield Bar("Paused", "waits", at, seconds, f"waited {elapsed(entry.at - at)}: {reason}")


def _lane(run: Run, key: Key, outside_plans: str) -> str:
    state = run.state
    if not state.started.kind.has_final_review:
        return outside_plans
    if key.root in state.user.requests:
        return key.root.label
    if opened := state.work.opened.get(key.root):
        return label_of(opened.tasks)
    return "Pre-flight" if key.root == "preflight" else "Baseline"
