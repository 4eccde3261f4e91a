"""The dispatches that a run still needs if no review finds anything more."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.roles import ROLES, Role
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.tiers import Tier, highest
from sdd.flows.run import pending_groups
from sdd.flows.task import implementer_tier


class PlannedDispatch(NamedTuple):
    role: Role
    tier: Tier
    lines: int
    """How much of the plan it reads."""
    seat: int = 0


@dataclass(frozen=True)
class RemainingItem:
    """An unfinished work item."""

    dispatches: list[PlannedDispatch]
    fix_round: list[PlannedDispatch]
    """What each further round would add, or what else may be needed."""


def remaining_items(
    state: State, options: RunOptions, chosen: Collection[str] | None
) -> list[RemainingItem]:
    """A partial run, which has `chosen` tasks, gets no final review."""
    requests, groups = state.work.open_requests(), pending_groups(state, chosen)
    has_work = state.tasks.pending() or state.tasks.completed or state.work.landed or requests
    if state.finished or not (has_work or state.tasks.awaits_reading):
        return []
    usual, whole = ROLES["implementer"].tier, _lines(state.plan.tasks)
    items = [_item(state, work_item, "reviewer", usual, 0) for work_item in requests]
    for group in groups:
        opened, tier = state.work.underway.get(group.ids[0]), implementer_tier(state, group)
        work_item = opened.work_item if opened else None
        item = _item(state, work_item, "reviewer", tier, _lines(group.tasks))
        items.append(_without_review(item) if options.lean and tier != "opus" else item)
    if chosen is None:
        final = None if items or state.work.final_is_outdated else state.work.final
        work_item = final.work_item if final else None
        item = _item(state, work_item, "final-reviewer", ROLES["final-reviewer"].tier, whole)
        items.append(_with_companions(state, options, item))
    if not state.tasks.preflight or state.tasks.awaits_reading:
        items.append(RemainingItem([_dispatch("preflight", whole)], [_dispatch("tester", 0)]))
    return items


def _item(
    state: State, work_item: str | None, judge: Role, tier: Tier, lines: int
) -> RemainingItem:
    must_write = judge == "reviewer"
    if work_item and work_item in state.work.opened:
        loop = state.work.loop_of(work_item)
        if work_item in state.work.landed or (loop.judged and not loop.open):
            return RemainingItem([], [])
        has_written = _last_role(state, work_item) == "implementer"
        must_write = (loop.judged or not loop.written) and not has_written
        tier, judge = loop.tier, "re-reviewer" if loop.reviewed else judge
    writer, review = PlannedDispatch("implementer", tier, lines), _dispatch(judge, lines, tier)
    return RemainingItem(
        dispatches=[writer, review] if must_write else [review],
        fix_round=[_dispatch("arbiter", lines), writer, _dispatch("re-reviewer", lines, tier)],
    )


def _without_review(item: RemainingItem) -> RemainingItem:
    """Its fix round stays, as the final review finds the same defects."""
    return replace(item, dispatches=[d for d in item.dispatches if d.role != "reviewer"])


def _with_companions(state: State, options: RunOptions, final: RemainingItem) -> RemainingItem:
    """Adds the other final reviewers, and the tester once pre-flight has listed requirements."""
    reviews = [d for d in final.dispatches if d.role == "final-reviewer"]
    others = [r._replace(seat=n) for r in reviews for n in range(1, options.final_reviewer_count)]
    tester = [_dispatch("tester", 0)] if state.requirements.untested() else []
    return replace(final, dispatches=final.dispatches + others + tester)


def _last_role(state: State, work_item: str) -> Role | None:
    """The loop state is recorded once a round, so only this shows a round that is half done."""
    done = (a.began for a in reversed(state.usage.attempts) if a.ended and a.ended.result)
    return next((began.role for began in done if began.step.startswith(f"{work_item}/")), None)


def _dispatch(role: Role, lines: int, at_least: Tier = "haiku") -> PlannedDispatch:
    return PlannedDispatch(role, highest(ROLES[role].tier, at_least), lines)


def _lines(tasks: Collection[PlannedTask]) -> int:
    return sum(task.end_line - task.line + 1 for task in tasks)
