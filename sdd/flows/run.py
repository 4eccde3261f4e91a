"""`sdd run`: pre-flight, every task, and the final review."""

import asyncio
from collections.abc import Collection

from sdd.domain.errors import NeedsPerson, Paused
from sdd.domain.facts import RunPaused, Skipped
from sdd.domain.keys import Key
from sdd.domain.run_options import RunOptions
from sdd.domain.selection import chosen_tasks
from sdd.domain.state import State
from sdd.domain.task_graph import TaskGroup, schedule
from sdd.flows.context import Context, finish
from sdd.flows.final_review import final_review
from sdd.flows.preflight import prepare
from sdd.flows.requests import next_request, run_request
from sdd.flows.scheduler import Scheduler
from sdd.flows.task import note_skips, run_task


async def run_plan(ctx: Context, options: RunOptions) -> None:
    """Returns with the run unfinished if its inputs changed. The caller then reads them again."""
    state = ctx.state
    if state.finished:
        return
    if state.tasks.awaits_reading:  # until then, it is not known which tasks there are
        await _pause_if_asked(ctx, None)
        await prepare(ctx, options)
    for task in state.tasks.skipped():
        if not (state.user.skip_of(task) or task.id in state.user.left_to_them):
            await ctx.note(Key.of_task(task.id) / "skipped", Skipped(tasks=(task.id,)))
    await note_skips(ctx, state.tasks.skipped_by_user())
    if not (
        state.tasks.pending()
        or state.tasks.completed
        or state.work.landed
        or state.work.open_requests()
    ):
        await finish(ctx, options)
        return
    if not (state.work.underway or next_request(state)):
        await _pause_if_asked(ctx, None)

    await prepare(ctx, options)
    chosen = chosen_tasks(state, options)
    while not state.finished:
        while request := next_request(state):
            await run_request(ctx, options, request)
        scheduler = await _run_tasks(ctx, options, chosen)
        if next_request(state):
            continue
        await _pause_if_asked(ctx, chosen, scheduler.questions)
        if ctx.inputs_changed():
            return
        if state.tasks.awaits_reading:
            await run_plan(ctx, options)
            return
        if scheduler.held_back:
            continue
        if scheduler.questions:
            raise NeedsPerson("\n".join(scheduler.questions))
        await final_review(ctx, options)


def pending_groups(state: State, chosen: Collection[str] | None = None) -> list[TaskGroup]:
    """Schedules pending tasks. Started batches are kept, and a started task joins no new one."""
    pending = [task for task in state.tasks.pending() if chosen is None or task.id in chosen]
    started = {opened.tasks for opened in state.work.underway.values()}
    alone = {*state.work.underway, *state.tasks.reopenings, *state.tasks.imported_rounds}
    alone |= {task.id for task in pending if task.checkpoint or task.for_person}
    batches = [
        *sorted(started),
        *([id for id in b if id not in alone] for b in state.tasks.batches),
    ]
    return schedule(pending, state.tasks.guidance, batches, state.tasks.skipped())


async def _run_tasks(ctx: Context, options: RunOptions, chosen: set[str] | None) -> Scheduler:
    state, user, landing = ctx.state, ctx.state.user, asyncio.Semaphore(1)

    def may_start(group: TaskGroup) -> bool:
        if next_request(state) or ctx.inputs_changed() or state.tasks.awaits_reading:
            return False
        return group.ids[0] in state.work.underway or not (user.wants_pause or user.checkpoints)

    scheduler = Scheduler(ctx, pending_groups(state, chosen), options.jobs, may_start)
    await scheduler.run(lambda group, slot: run_task(ctx, options, group, slot, landing, scheduler))
    await note_skips(ctx, state.tasks.skipped_by_user())
    return scheduler


async def _pause_if_asked(
    ctx: Context, chosen: set[str] | None, questions: Collection[str] = ()
) -> None:
    state = ctx.state
    checkpoints = set(state.user.checkpoints)
    yours = [task for task in state.plan.tasks if task.for_person and task.id in checkpoints]
    if yours:
        task = yours[0]
        reason = f"task {task.id} is for you to do first: {task.title} (line {task.line})"
    elif waiting := ", ".join(state.user.checkpoints):
        reason = f"the plan asks you to look at task {waiting} before the run goes on"
    elif state.user.wants_pause:
        reason = "you asked for a pause"
    elif chosen is not None and not any(task.id in chosen for task in state.tasks.pending()):
        reason = "the tasks that you chose are done"
    else:
        return
    reason = "\n".join((f"{reason}; `sdd run` goes on", *questions))
    if reason != state.stopped or state.user.wants_pause:
        await ctx.note(
            Key(f"paused-{state.commands.pauses}"), RunPaused(reason=reason, requested=True)
        )
    raise Paused(reason)
