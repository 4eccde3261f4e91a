"""Runs one task or batch of a plan: writes its brief, implements, reviews and lands it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sdd.domain.briefing import Briefing, UpstreamTask
from sdd.domain.facts import Abandoned, Carried, Completed, Parked, Skipped, WorkStarted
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
from sdd.flows.land import land
from sdd.flows.requirements import as_items
from sdd.flows.review import TaskPolicy
from sdd.flows.work_item import SkippedByUser, WorkItem


async def run_task(
    ctx: Context, options: RunOptions, group: TaskGroup, slot: int, landing: asyncio.Semaphore
) -> None:
    """If the user skips part of a batch, the rest starts again."""
    while True:
        await note_skips(ctx, list(filter(ctx.state.tasks.is_skipped, group.tasks)))
        if not (tasks := [task for task in group.tasks if not ctx.state.tasks.is_skipped(task)]):
            return None
        with suppress(SkippedByUser):
            return await _implement_and_land(
                ctx, options, replace(group, tasks=tasks), slot, landing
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


async def _implement_and_land(
    ctx: Context, options: RunOptions, group: TaskGroup, slot: int, landing: asyncio.Semaphore
) -> None:
    state, first = ctx.state, group.tasks[0]
    key = _key_of(state, first.id)
    await ctx.note(key / "open", _work_started(state, options, key, group))
    plan = state.plan
    write_brief = WriteBrief(
        plan=plan.text, tasks=tuple(group.tasks), constraints=plan.constraints, rules=plan.rules
    )
    brief = await ctx.do(key / "brief", write_brief)
    briefing = _briefing(state, group).replace(brief=brief)
    message = one_line(f"Task {', '.join(group.ids)}: {first.title}", 72).rstrip(":")
    opened = state.work.opened[key]
    work = WorkItem.on_branch(state, options, opened, f"Task {first.id}", briefing, message)
    work = replace(work, slot=work.slot.replace(number=slot), uses=frozenset(group.uses))
    loop = await converge_and_rule(ctx, work, TaskPolicy())
    await land(ctx, work, loop, landing)

    ruled = [r.finding.id for r in state.rulings.all if isinstance(r, Parked | Carried)]
    completed = Completed(
        tasks=group.ids,
        work_item=key,
        base=work.opened.base,
        head=loop.head,
        parked=sum(Key.of_finding(id).root == key for id in ruled),
        decisions=loop.decisions,
        checkpoint=options.checkpoints and any(task.checkpoint for task in group.tasks),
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


def _briefing(state: State, group: TaskGroup) -> Briefing:
    guidance = [state.tasks.guidance[id] for id in group.ids if id in state.tasks.guidance]
    tasks = state.plan.by_id
    upstream = (
        UpstreamTask(
            id=planned.id,
            title=planned.title,
            interfaces=planned.interfaces,
            decisions=done.decisions if isinstance(done, Completed) else (),
        )
        for planned in sorted((tasks[id] for id in group.uses if id in tasks), key=lambda c: c.line)
        for done in [state.tasks.completed.get(planned.id)]
    )
    return Briefing(
        fits=" ".join(g.fits for g in guidance).strip(),
        requirements=as_items(state.requirements.touching(group.tasks)),
        upstream=tuple(task for task in upstream if task.interfaces or task.decisions),
    )
