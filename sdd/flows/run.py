"""`sdd run`: pre-flight, every task, and the final review."""

import asyncio

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Finished, Opened, Skipped
from sdd.domain.findings import Finding
from sdd.domain.graph import Unit, schedule
from sdd.domain.ledger import span
from sdd.domain.standing import Standing
from sdd.domain.state import State
from sdd.domain.steps import Site
from sdd.domain.terms import Terms
from sdd.flows.arbiter import arbitrate
from sdd.flows.checks import held_to_green
from sdd.flows.context import Context, notice
from sdd.flows.converge import converge
from sdd.flows.land import advance, note_landing
from sdd.flows.preflight import prepare
from sdd.flows.review import FinalPolicy
from sdd.flows.scheduler import Scheduler
from sdd.flows.subject import Subject
from sdd.flows.task import run_task


async def run_plan(ctx: Context, terms: Terms) -> None:
    state = ctx.state
    if state.finished:
        return
    for card in state.skipped():
        await ctx.note(f"task-{card.id}/skipped", Skipped(tasks=(card.id,)))
    if not state.pending() and not state.completed and not state.landed:
        await ctx.note(f"finished-{state.endings}", Finished(accepted=True, head=state.tip))
        return

    await prepare(ctx, terms)
    landing = asyncio.Semaphore(1)
    jobs = 1 if state.started.in_place else terms.jobs  # one checkout holds one writer
    scheduler = Scheduler(pending_units(state), jobs)
    await scheduler.run(lambda unit, slot: run_task(ctx, terms, unit, slot, landing))
    await _final_review(ctx, terms)


def pending_units(state: State) -> list[Unit]:
    """A batch that has started stays as it is, and a task with a past joins none."""
    pending = state.pending()
    started = {opened.tasks for opened in state.underway.values()}
    has_past = {*state.underway, *state.reopenings, *state.imported_rounds}
    batches = [*sorted(started), *([id for id in b if id not in has_past] for b in state.batches)]
    return schedule(pending, state.guidance, batches, state.skipped())


async def _final_review(ctx: Context, terms: Terms) -> None:
    subject = await _open_final(ctx, terms)
    standing = await converge(ctx, subject, FinalPolicy())
    # No ruling waives a check, so only a judge's findings are put to the arbiter.
    contested = standing.open_from("judge")
    rulings = await arbitrate(ctx, subject.key, subject, standing, "breaker", contested)
    parked = {finding.id for finding, decision in rulings if decision.action == "park"}
    if standing.reviewed != standing.head:  # a hook held part of the fix back from review
        standing = ctx.state.passes[subject.key][0].standing.but(open=standing.open)
    await note_landing(ctx, subject, standing)
    await advance(ctx, subject)

    still_red = (f"`{check}` failed on the base and still fails" for check in standing.excused)
    await notice(ctx, subject.key, subject.label, (), still_red)
    left = tuple(finding for finding in standing.open if finding.id not in parked)
    finished = Finished(accepted=not left, head=standing.head, open=left)
    if terms.require_green:
        finished = held_to_green(finished, ctx.state)
    await ctx.note(f"finished-{ctx.state.endings}", finished)


async def _open_final(ctx: Context, terms: Terms) -> Subject:
    state = ctx.state
    key = _final_key(state.final_reviews)
    base = state.imported_base or state.started.base
    unsettled = (*_overtaken_findings(state), *state.carried_findings())
    carried = tuple({finding.id: finding for finding in unsettled}.values())
    start = Standing(
        head=state.tip,
        tier="opus",
        written=True,
        excused=state.never_green,
        open=tuple(finding for finding in carried if finding.source == "judge"),
    )
    line = f"Final: review of {span(base, state.tip)}"
    opened = Opened(subject=key, base=base, start=start, carried=carried, line=line)
    await ctx.note(f"{key}/open", opened)
    briefing = Briefing(
        plan=state.outline.text,
        background=state.outline.background,
        set_aside=tuple(line for fact in state.set_aside for line in fact.lines()),
    )
    return Subject(
        opened=state.opened[key],
        label="Final",
        briefing=briefing,
        ladder=terms.ladder,
        site=Site(setup=state.setup),
        checks=state.checks,
        prove_tests=False,
        report_file="final-report.md",
        message="Fix what the final review found",
        checks_setup=bool(state.setup) and terms.flow_version > 1,
    )


def _final_key(earlier: int) -> str:
    return f"final~{earlier}" if earlier else "final"


def _overtaken_findings(state: State) -> list[Finding]:
    """What a final review had found when later work cut it short. Its fixes never landed."""
    if not state.final_reviews or (key := _final_key(state.final_reviews - 1)) in state.landed:
        return []
    standings = (state.opened[key].start, *(p.standing for p in state.passes.get(key, ())))
    return [finding for standing in standings for finding in standing.open_from("judge")]
