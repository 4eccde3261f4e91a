"""`sdd run`: pre-flight, every task, and the final review."""

import asyncio

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Finished, Skipped, WorkStarted
from sdd.domain.findings import Finding
from sdd.domain.keys import Key
from sdd.domain.ledger import span
from sdd.domain.loop_state import LoopState
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import CheckoutSlot
from sdd.domain.task_graph import TaskGroup, schedule
from sdd.flows.arbiter import arbitrate
from sdd.flows.checks import require_green
from sdd.flows.context import Context, notice
from sdd.flows.converge import converge
from sdd.flows.land import advance, note_landing
from sdd.flows.preflight import prepare
from sdd.flows.review import FinalPolicy
from sdd.flows.scheduler import Scheduler
from sdd.flows.task import run_task
from sdd.flows.work_item import WorkItem

FINAL = Key("final")


async def run_plan(ctx: Context, options: RunOptions) -> None:
    state = ctx.state
    if state.finished:
        return
    for task in state.skipped():
        await ctx.note(Key.of_task(task.id) / "skipped", Skipped(tasks=(task.id,)))
    if not state.pending() and not state.completed and not state.landed:
        await ctx.note(Key(f"finished-{state.endings}"), Finished(accepted=True, head=state.tip))
        return

    await prepare(ctx, options)
    landing = asyncio.Semaphore(1)
    jobs = 1 if state.started.in_place else options.jobs  # writers cannot share a checkout
    scheduler = Scheduler(pending_groups(state), jobs)
    await scheduler.run(lambda group, slot: run_task(ctx, options, group, slot, landing))
    await _final_review(ctx, options)


def pending_groups(state: State) -> list[TaskGroup]:
    """Schedules pending tasks. Started batches are kept, and a started task joins no new one."""
    pending = state.pending()
    started = {opened.tasks for opened in state.underway.values()}
    was_started = {*state.underway, *state.reopenings, *state.imported_rounds}
    batches = [
        *sorted(started),
        *([id for id in b if id not in was_started] for b in state.batches),
    ]
    return schedule(pending, state.guidance, batches, state.skipped())


async def _final_review(ctx: Context, options: RunOptions) -> None:
    await fix_and_finish(ctx, options, await open_final(ctx, options), FinalPolicy())


async def fix_and_finish(
    ctx: Context, options: RunOptions, work: WorkItem, policy: FinalPolicy
) -> None:
    loop = await converge(ctx, work, policy)
    # No ruling waives a check, so only a judge's findings are put to the arbiter.
    contested = loop.open_from("judge")
    rulings = await arbitrate(ctx, work.key, work, loop, "breaker", contested)
    parked = {finding.id for finding, decision in rulings if decision.action == "park"}
    if loop.reviewed != loop.head:  # a hook rejected part of the fix, so it was not reviewed
        loop = ctx.state.passes[work.key][0].standing.replace(open=loop.open)
    await note_landing(ctx, work, loop)
    await advance(ctx, work)

    still_red = (f"`{check}` failed on the base and still fails" for check in loop.excused)
    await notice(ctx, work.key, work.label, (), still_red)
    left = tuple(finding for finding in loop.open if finding.id not in parked)
    finished = Finished(accepted=not left, head=loop.head, open=left)
    if options.require_green:
        finished = require_green(finished, ctx.state)
    await ctx.note(Key(f"finished-{ctx.state.endings}"), finished)


async def open_final(ctx: Context, options: RunOptions) -> WorkItem:
    state = ctx.state
    key = FINAL.repeated(state.final_reviews)
    base = state.imported_base or state.started.base
    unsettled = (*_unfixed_from_last_review(state), *state.carried_findings())
    carried = tuple({finding.id: finding for finding in unsettled}.values())
    start = LoopState(
        head=state.tip,
        tier="opus",
        written=True,
        excused=state.never_green,
        open=tuple(finding for finding in carried if finding.source == "judge"),
    )
    line = f"Final: review of {span(base, state.tip)}"
    opened = WorkStarted(subject=key, base=base, start=start, carried=carried, line=line)
    await ctx.note(key / "open", opened)
    briefing = Briefing(
        plan=state.outline.text,
        background=state.outline.background,
        set_aside=tuple(line for fact in state.set_aside for line in fact.lines()),
    )
    return WorkItem(
        opened=state.opened[key],
        label="Final",
        briefing=briefing,
        limits=options.ladder,
        slot=CheckoutSlot(setup=state.setup),
        checks=state.checks,
        prove_tests=False,
        report_file="final-report.md",
        message="Fix what the final review found",
        checks_setup=bool(state.setup) and options.flow_version > 1,
    )


def _unfixed_from_last_review(state: State) -> list[Finding]:
    """The findings of a final review that later work interrupted. Its fixes never landed."""
    if not state.final_reviews or (key := FINAL.repeated(state.final_reviews - 1)) in state.landed:
        return []
    loops = (state.opened[key].start, *(p.standing for p in state.passes.get(key, ())))
    return [finding for loop in loops for finding in loop.open_from("judge")]
