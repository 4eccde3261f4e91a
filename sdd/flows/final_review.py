"""The review of the whole branch, its fixes, and the run's verdict."""

from collections.abc import Iterator
from dataclasses import replace

from sdd.domain import handover
from sdd.domain.briefing import Briefing, Item
from sdd.domain.facts import Fact, FinalReviewOutdated, Parked, WorkStarted
from sdd.domain.findings import Finding
from sdd.domain.keys import Key
from sdd.domain.ledger import span
from sdd.domain.loop_state import LoopState
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.verdict import parked_defects
from sdd.flows.arbiter import arbitrate
from sdd.flows.context import Context, finish
from sdd.flows.converge import converge
from sdd.flows.land import advance, note_landing
from sdd.flows.preflight import revise_requirements
from sdd.flows.probes import try_requirements
from sdd.flows.reproductions import Reproductions
from sdd.flows.requirements import are_outdated, as_items
from sdd.flows.review import FinalPolicy, TaskPolicy
from sdd.flows.work_item import WorkItem

FINAL = Key("final")


async def final_review(ctx: Context, options: RunOptions) -> None:
    is_outdated = are_outdated(ctx.state)
    if (final := ctx.state.work.final) and (is_outdated or ctx.state.work.final_is_outdated):
        outdated = FinalReviewOutdated()
        if not ctx.state.work.final_is_outdated:
            outdated = FinalReviewOutdated(why="changed the work")
        await ctx.note(Key(final.work_item) / "outdated", outdated)
    if is_outdated:
        await revise_requirements(ctx, options)
    work = await open_final(ctx, options)
    earlier = ctx.state.work.landed.get(work.opened.follows)
    verdict = tuple(_verdict_of(ctx.state, work.opened.follows))
    policy = FinalPolicy(since=earlier.tip if earlier else None, earlier_review=verdict)
    if ctx.state.tasks.unreviewed():  # it finds what their reviews would have
        policy = replace(policy, rounds=TaskPolicy.rounds)
    await fix_and_finish(ctx, options, work, policy)


async def fix_and_finish(
    ctx: Context, options: RunOptions, work: WorkItem, policy: FinalPolicy
) -> None:
    loop = await converge(ctx, work, policy)
    # This last ruling cannot park a check, what the user asked for, or a defect that came back.
    contested = tuple(
        finding
        for finding in loop.open_from("judge")
        if not (finding.required or (finding.reopens and finding.still_fails))
    )
    await arbitrate(ctx, work.key, work, loop, "breaker", contested)
    if loop.reviewed != loop.head:  # a hook rejected part of the fix, so it was not reviewed
        loop = ctx.state.work.passes[work.key][0].loop
    await note_landing(ctx, work, loop)
    await advance(ctx, work)

    # Later work may have fixed a parked defect, which then no longer counts.
    repros = Reproductions(ctx, work.key, work, ctx.state.tip)
    await repros.repeat(parked_defects(ctx.state))
    await try_requirements(replace(repros, key=work.key.round(loop.round)))  # a ruling may mend one
    state = ctx.state
    has_more_to_do = state.work.open_requests() or state.tasks.awaits_reading
    if has_more_to_do or state.work.final_is_outdated or ctx.inputs_changed():
        return  # the user has overruled, steered or edited meanwhile
    await finish(ctx, options)


async def open_final(ctx: Context, options: RunOptions) -> WorkItem:
    state = ctx.state
    key = FINAL.repeated(state.work.final_reviews)
    base = state.synced or state.tasks.imported_base or state.started.base
    unsettled = (*state.findings.left_over(), *state.findings.carried())
    carried = tuple({finding.id: finding for finding in unsettled}.values())
    start = LoopState(
        head=state.tip,
        tier="opus",
        written=True,
        excused=state.checks.never_green,
        open=tuple(finding for finding in carried if finding.source == "judge"),
    )
    line = f"Final: review of {span(base, state.tip)}"
    if follows := _review_to_follow(state):
        new = span(state.work.landed[follows].tip, state.tip)
        line = f"Final: review of {new}, which are new since the last final review"
    opened = WorkStarted(
        work_item=key, base=base, start=start, carried=carried, follows=follows, line=line
    )
    await ctx.note(key / "open", opened)
    briefing = Briefing(
        unreviewed=state.tasks.unreviewed(),
        requirements=as_items(state.requirements.table()),
        by_hand=tuple(Item(id=step.id, text=step.text) for step in handover.by_hand(state)),
        overview=handover.overview(state),
        set_aside=(
            *(
                line + _decided(fact) + _reproduction(fact.finding)
                for fact in state.findings.set_aside()
                for line in fact.lines()
            ),
            *(
                f"From a final review before the user removed a task: {finding.in_full}"
                + _reproduction(finding)
                for finding in state.findings.to_reconsider
            ),
        ),
    )
    return WorkItem.on_branch(
        state, options, state.work.opened[key], "Final", briefing, "Fix what the final review found"
    )


def _decided(fact: Fact) -> str:
    """A parked finding's ledger line has its ruling's reasons, but not the ruling."""
    return f" — Decided: {fact.what}" if isinstance(fact, Parked) and not fact.imported else ""


def _reproduction(finding: Finding) -> str:
    if not (confirmed := finding.confirmed):
        return ""
    return f" — Proved on {confirmed.commit[:7]} by:\n<repro>\n{finding.repro}\n</repro>"


def _review_to_follow(state: State) -> str:
    """The last final review, if its verdict on the older commits still stands."""
    if not (landed := state.work.landed.get(state.work.last_verdict)) or landed.tip == state.tip:
        return ""
    left = state.work.loop_of(landed.work_item).open_from("judge")
    statuses = {state.findings.status(finding.id) for finding in left}
    return landed.work_item if statuses <= {"fixed", "deferred", "parked"} else ""


def _verdict_of(state: State, work_item: str) -> Iterator[str]:
    if not work_item:
        return
    yield f"It read the branch up to {state.work.landed[work_item].tip[:7]}, and left nothing open."
    set_aside = {fact.finding.id for fact in state.findings.set_aside()}
    for finding in (f for judged in state.work.passes[work_item] for f in judged.raised):
        if finding.id not in set_aside:
            yield f"It found this, which has since been fixed: {finding.in_short}"
