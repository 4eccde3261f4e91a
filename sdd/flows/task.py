"""Runs one task or batch of a plan: writes its brief, implements, reviews and lands it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sdd.domain.briefing import Briefing, UpstreamTask
from sdd.domain.facts import (
    Abandoned,
    Carried,
    Completed,
    LeftToPerson,
    Parked,
    Skipped,
    WorkStarted,
)
from sdd.domain.frozen import digest
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.roles import ROLES
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import WriteBrief
from sdd.domain.task_graph import TaskGroup
from sdd.domain.text import one_line
from sdd.domain.tiers import Tier, highest
from sdd.flows.checks import due_checks
from sdd.flows.context import Context
from sdd.flows.converge import converge_and_rule
from sdd.flows.early_start import write_early
from sdd.flows.land import land
from sdd.flows.requirements import as_items
from sdd.flows.review import TaskPolicy
from sdd.flows.scheduler import Scheduler
from sdd.flows.work_item import SkippedByUser, WorkItem


async def run_task(
    ctx: Context,
    options: RunOptions,
    group: TaskGroup,
    slot: int,
    landing: asyncio.Semaphore,
    scheduler: Scheduler,
) -> None:
    """If the user skips part of a batch, the rest starts again."""

    def offer(opened: WorkStarted, loop: LoopState) -> None:
        scheduler.offer(group, partial(_start_early, ctx, options, opened, loop))

    first = group.tasks[0]
    if first.for_person and not ctx.state.tasks.is_skipped(first):
        left = LeftToPerson(tasks=(first.id,), waits=options.checkpoints)
        return await ctx.note(Key.of_task(first.id) / "left-to-person", left)
    while True:
        await note_skips(ctx, list(filter(ctx.state.tasks.is_skipped, group.tasks)))
        if not (tasks := [task for task in group.tasks if not ctx.state.tasks.is_skipped(task)]):
            return None
        with suppress(SkippedByUser):
            return await _implement_and_land(
                ctx, options, replace(group, tasks=tasks), slot, landing, offer
            )


async def note_skips(ctx: Context, tasks: Sequence[PlannedTask]) -> None:
    """Records that these tasks are skipped as the user asked, and drops any work on them."""
    state = ctx.state
    for task in tasks:
        if opened := state.work.underway.get(task.id):
            dropped = Abandoned(tasks=opened.tasks, why=f"the user skipped task {task.id}")
            await ctx.note(Key(opened.work_item) / "abandoned", dropped)
        why = ": ".join(filter(None, ("by the user", state.user.skips[task.id].reason)))
        key = (
            Key.of_task(task.id, state.tasks.reopenings[task.id])
            / f"skipped-{digest(task.title, why)}"
        )
        await ctx.note(key, Skipped(tasks=(task.id,), why=why))


async def _start_early(
    ctx: Context,
    options: RunOptions,
    earlier: WorkStarted,
    written: LoopState,
    group: TaskGroup,
    slot: int,
) -> None:
    """Runs the group's first implementer on the earlier task's commit, if it is likely to land."""
    state, after = ctx.state, Key(earlier.work_item)
    is_in_first_review = state.work.is_current(after) and after not in state.work.passes
    has_open_finding = earlier.carried or written.leftover or state.findings.carried()
    # If other work has landed since it began, its commit may lack what this group needs.
    if not is_in_first_review or has_open_finding or state.tip != earlier.base:
        return
    if _needs_the_user(state, options, earlier.tasks) or any(
        state.tasks.is_skipped(task)
        or task.for_person
        or task.id in (*state.work.underway, *state.tasks.imported_rounds)
        for task in group.tasks
    ):
        return
    opened = _work_started(state, options, _key_of(state, group.ids[0]), group)
    opened = opened.replace(base=written.head, start=opened.start.replace(head=written.head))
    work = await _work_item(
        ctx, options, opened, group, slot, dict.fromkeys(earlier.tasks, written)
    )
    with suppress(SkippedByUser):
        await write_early(ctx, work, after, TaskPolicy().writer(work, opened.start))


def _needs_the_user(state: State, options: RunOptions, tasks: Sequence[str]) -> bool:
    return options.checkpoints and any(state.plan.by_id[id].checkpoint for id in tasks)


async def _work_item(
    ctx: Context,
    options: RunOptions,
    opened: WorkStarted,
    group: TaskGroup,
    slot: int,
    under_review: Mapping[str, LoopState],
) -> WorkItem:
    state, first = ctx.state, group.tasks[0]
    brief = await ctx.do(Key(opened.work_item) / "brief", WriteBrief.of(state.plan, group.tasks))
    briefing = _briefing(state, group, under_review).replace(brief=brief)
    message = one_line(f"Task {', '.join(group.ids)}: {first.title}", 72).rstrip(":")
    work = WorkItem.on_branch(state, options, opened, f"Task {first.id}", briefing, message)
    return replace(work, slot=work.slot.replace(number=slot), uses=frozenset(group.uses))


async def _implement_and_land(
    ctx: Context,
    options: RunOptions,
    group: TaskGroup,
    slot: int,
    landing: asyncio.Semaphore,
    offer: Callable[[WorkStarted, LoopState], None],
) -> None:
    state, key = ctx.state, _key_of(ctx.state, group.ids[0])
    await ctx.note(key / "open", _work_started(state, options, key, group))
    work = await _work_item(ctx, options, state.work.opened[key], group, slot, {})
    is_lean = options.lean and implementer_tier(state, group) != "opus"
    offering = replace(work, when_written=partial(offer, work.opened))
    loop = await converge_and_rule(ctx, offering, TaskPolicy(lean=is_lean))
    await land(ctx, work, loop, landing)

    ruled = [r.finding.id for r in state.rulings.all if isinstance(r, Parked | Carried)]
    completed = Completed(
        tasks=group.ids,
        work_item=key,
        base=work.opened.base,
        head=loop.head,
        parked=sum(Key.of_finding(id).root == key for id in ruled),
        decisions=loop.decisions,
        checkpoint=_needs_the_user(state, options, group.ids),
        checks_only=loop.reviewed is None,
    )
    await ctx.note(key / "complete", completed)


def _key_of(state: State, task: str) -> Key:
    if task in state.work.underway:
        return Key(state.work.underway[task].work_item)
    return Key.of_task(task, state.tasks.reopenings[task])


def implementer_tier(state: State, group: TaskGroup) -> Tier:
    """The highest tier that pre-flight chose for any task in the group."""
    chosen = (state.tasks.guidance.get(id) for id in group.ids)
    return highest(
        *((guidance and guidance.tier) or ROLES["implementer"].tier for guidance in chosen)
    )


def _work_started(state: State, options: RunOptions, key: Key, group: TaskGroup) -> WorkStarted:
    guidance = [state.tasks.guidance.get(id) for id in group.ids]
    tier = options.limits.allow(implementer_tier(state, group))
    carried = state.findings.carried()
    due = due_checks(state, group.ids) | {finding.check for finding in carried}
    excused = tuple(check for check in state.checks.red if check not in due)
    base, start = state.tip, LoopState(head=state.tip, tier=tier, excused=excused)
    if imported := state.tasks.imported_rounds.get(group.ids[0]):
        base = imported.base or base
        start = start.replace(written=imported.base is not None, round=imported.round)

    reason = f": {guidance[0].reason}" if guidance[0] and guidance[0].reason else ""
    batch = f", batched with {', '.join(group.ids[1:])}" if len(group.ids) > 1 else ""
    return WorkStarted(
        tasks=group.ids,
        work_item=key,
        base=base,
        start=start,
        carried=carried,
        line=f"Task {group.ids[0]}: started at {base[:7]}{batch} (first tier {tier}{reason})",
    )


def _briefing(state: State, group: TaskGroup, under_review: Mapping[str, LoopState]) -> Briefing:
    guidance = [state.tasks.guidance[id] for id in group.ids if id in state.tasks.guidance]
    tasks = state.plan.by_id
    used = sorted((tasks[id] for id in group.uses if id in tasks), key=lambda task: task.line)

    def decisions_of(id: str) -> tuple[str, ...]:
        done = under_review.get(id) or state.tasks.completed.get(id)
        return done.decisions if isinstance(done, Completed | LoopState) else ()

    upstream = (
        UpstreamTask(id=t.id, title=t.title, interfaces=t.interfaces, decisions=decisions_of(t.id))
        for t in used
    )
    return Briefing(
        fits=" ".join(g.fits for g in guidance).strip(),
        requirements=as_items(state.requirements.touching(group.tasks)),
        upstream=tuple(task for task in upstream if task.interfaces or task.decisions),
    )
