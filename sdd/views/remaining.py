"""The dispatches that a run still needs if no review finds anything more."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.roles import ROLES, Role
from sdd.domain.state import State
from sdd.domain.tiers import Tier, highest
from sdd.flows.run import pending_groups
from sdd.flows.task import implementer_tier


class PlannedDispatch(NamedTuple):
    role: Role
    tier: Tier
    lines: int
    """How much of the plan it reads."""


@dataclass(frozen=True)
class RemainingItem:
    """An unfinished work item."""

    dispatches: list[PlannedDispatch]
    fix_round: list[PlannedDispatch]
    """What each further round would add."""


def remaining_items(state: State, chosen: Collection[str] | None) -> list[RemainingItem]:
    """A partial run, which has `chosen` tasks, gets no final review."""
    requests, groups = state.work.open_requests(), pending_groups(state, chosen)
    if state.finished or not (
        state.tasks.pending() or state.tasks.completed or state.work.landed or requests
    ):
        return []
    usual, whole = ROLES["implementer"].tier, _lines(state.plan.tasks)
    items = [_item(state, work_item, "reviewer", usual, 0) for work_item in requests]
    for group in groups:
        opened, tier = state.work.underway.get(group.ids[0]), implementer_tier(state, group)
        work_item = opened.work_item if opened else None
        items.append(_item(state, work_item, "reviewer", tier, _lines(group.tasks)))
    if chosen is None:
        final = None if items or state.work.final_is_outdated else state.work.final
        work_item = final.work_item if final else None
        items.append(_item(state, work_item, "final-reviewer", ROLES["final-reviewer"].tier, whole))
    if not state.tasks.preflight:
        items.append(RemainingItem([_dispatch("preflight", whole)], []))
    return items


def _item(
    state: State, work_item: str | None, judge: Role, tier: Tier, lines: int
) -> RemainingItem:
    must_write = judge == "reviewer"
    if work_item and work_item in state.work.opened:
        loop = state.work.loop_of(work_item)
        if work_item in state.work.landed or (loop.judged and not loop.open):
            return RemainingItem([], [])
        must_write = (loop.judged or not loop.written) and _last_role(
            state, work_item
        ) != "implementer"
        tier, judge = loop.tier, "re-reviewer" if loop.reviewed else judge
    writer = PlannedDispatch("implementer", tier, lines)
    return RemainingItem(
        dispatches=[*[writer] * must_write, _dispatch(judge, lines, tier)],
        fix_round=[_dispatch("arbiter", lines), writer, _dispatch("re-reviewer", lines, tier)],
    )


def _last_role(state: State, work_item: str) -> Role | None:
    """The loop state is recorded once a round, so only this shows a round that is half done."""
    done = (a.began for a in reversed(state.usage.attempts) if a.ended and a.ended.result)
    return next((began.role for began in done if began.step.startswith(f"{work_item}/")), None)


def _dispatch(role: Role, lines: int, at_least: Tier = "haiku") -> PlannedDispatch:
    return PlannedDispatch(role, highest(ROLES[role].tier, at_least), lines)


def _lines(tasks: Collection[PlannedTask]) -> int:
    return sum(task.end_line - task.line + 1 for task in tasks)
