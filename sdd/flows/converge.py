"""The main loop: write, check, judge and decide, until no finding is open or rounds run out."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Protocol

from sdd.domain import handover
from sdd.domain.errors import NeedsPerson
from sdd.domain.facts import Deferred, RoundJudged
from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit, digest
from sdd.domain.loop_state import LoopState
from sdd.domain.results import Probe
from sdd.domain.state import State
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.text import count as counted
from sdd.flows.arbiter import arbitrate, to_fix
from sdd.flows.checks import check, is_worth_a_round, mechanical_findings
from sdd.flows.context import Context, gather_all
from sdd.flows.evidence import old_tests_of_result, with_evidence
from sdd.flows.implement import implement
from sdd.flows.judges import ask_judges
from sdd.flows.probes import ask_tester, failing_probes, note_probes
from sdd.flows.reproductions import Reproductions
from sdd.flows.work_item import WorkItem, items


@dataclass(frozen=True)
class Assessment:
    """A judge's result, with its findings sorted by how the loop handles them."""

    loop: LoopState
    """The new loop state. Its `open` has every judge's finding that needs a fix."""
    minor: tuple[Finding, ...] = ()
    mandated: tuple[Finding, ...] = ()
    unverified: tuple[Finding, ...] = ()
    corrections: dict[str, str] = field(default_factory=dict)
    """New reproductions, by the id of a finding whose own is broken."""
    probes: tuple[Probe, ...] | None = None
    """From a judge that is its workflow's tester too."""
    verdict_rests_on: frozenset[str] | None = None
    """Finding ids. None in workflows where the arbiter, not the judge, gets unconfirmed ones."""


class Policy(Protocol):
    """The parts of the loop that differ between workflows. Every method is pure."""

    @property
    def rounds(self) -> int:
        """Fix rounds allowed after the first attempt."""

    @property
    def arbitrates_concerns(self) -> bool:
        """An implementer's concerns go to the arbiter before the judge sees the work."""

    def next_round(self, work: WorkItem, loop: LoopState) -> LoopState: ...

    def writer(self, work: WorkItem, loop: LoopState) -> Dispatch: ...

    def judge(self, work: WorkItem, loop: LoopState) -> Dispatch | None:
        """Returns the judge's dispatch, or None if no review is needed."""

    def waives(self, judge: Dispatch) -> bool:
        """Whether to do without this judge, now that its briefing has the evidence."""

    def assess(self, loop: LoopState, reply: Reply, ids: Iterator[str]) -> Assessment: ...

    def describe(self, before: LoopState, after: LoopState, base: Commit, addressed: int) -> str:
        """The pass's ledger line, without its label."""


async def converge(ctx: Context, work: WorkItem, policy: Policy) -> LoopState:
    loop = ctx.state.work.loop_of(work.key)
    brief = work.briefing.brief and work.briefing.brief.blob
    if loop.judged and loop.brief != brief:
        loop = loop.replace(judged=False, reviewed=None)

    while not loop.judged or (
        loop.round < policy.rounds and is_worth_a_round(ctx.state, work, loop)
    ):
        before = loop
        if loop.judged:
            loop = policy.next_round(work, loop).replace(round=loop.round + 1)
        if loop.judged or not loop.written:
            writer = policy.writer(work, loop)
            said = _change_of_writer(before, loop, writer)
            await work.notice(ctx, work.key.round(loop.round), said)
            loop = await implement(ctx, work, loop, writer, policy.arbitrates_concerns)
            work.when_written(loop)
        loop = await _judge(ctx, work, policy, before, loop.replace(brief=brief))
    return loop


def _change_of_writer(before: LoopState, loop: LoopState, writer: Dispatch) -> Iterator[str]:
    if writer.briefing.takeover:
        yield (
            f"takeover: a fresh implementer (tier {writer.tier}) gets fix round {loop.round}, "
            f"as {counted(len(loop.open), 'finding')} stayed open through {loop.round - 1} rounds"
        )
    elif loop.tier != before.tier:
        yield f"escalation: from tier {before.tier} to {loop.tier}, as the verdict calls for it"


async def _judge(
    ctx: Context, work: WorkItem, policy: Policy, before: LoopState, loop: LoopState
) -> LoopState:
    number = len(ctx.state.work.passes.get(work.key, ()))
    key = work.key.round(loop.round)
    if before.judged and loop.head == before.head and not loop.leftover:
        message = f"round {loop.round} changed nothing; any next one gets a fresh implementer"
        await work.notice(ctx, key, [message])
        loop = loop.replace(resume=None)

    loop = await check(ctx, key, work, loop, policy.judge(work, loop))
    repros = Reproductions(ctx, key, work, loop.head)
    ids = (work.key.finding_id(f"{number}.{serial}") for serial in count(1))
    loop = loop.replace(open=await repros.repeat(loop.open_from("judge")), judged=True)
    may_end_the_run = work.key.is_final or not ctx.state.started.kind.has_final_review
    if may_end_the_run and not loop.leftover:
        loop = loop.replace(open=loop.open + await repros.returned(loop, ids, number))
    fixed: tuple[Finding, ...] = ()
    if dispatch := policy.judge(work, loop):
        dispatch = await with_evidence(ctx, key, work, loop, dispatch)
        dispatch = None if policy.waives(dispatch) else dispatch
    if dispatch:
        if may_end_the_run:
            loop = loop.replace(old_tests=await old_tests_of_result(ctx, key, work, loop, dispatch))
        reviewing = _review(repros, policy, loop, dispatch, ids)
        assessment, _ = await gather_all(reviewing, ask_tester(ctx, key, work, loop))
        assert assessment
        if assessment.probes is not None:
            await note_probes(ctx, key, assessment.probes)
        is_last = loop.round == policy.rounds > 0
        loop, fixed = await _decide(repros, loop, assessment, dispatch.since or loop.head, is_last)
        if may_end_the_run:
            loop = loop.replace(open=loop.open + await failing_probes(repros, loop, ids))
        loop = loop.replace(reviewed=loop.head)
    loop = loop.replace(open=loop.open + mechanical_findings(ctx.state, work, loop))

    was_open, now_open = ({finding.id for finding in s.open} for s in (before, loop))
    set_aside = {fact.finding.id for fact in ctx.state.findings.set_aside()}
    addressed = tuple(sorted(was_open - now_open - set_aside))
    line = policy.describe(before, loop, work.opened.base, len(addressed))
    judged = RoundJudged(
        tasks=work.tasks,
        work_item=work.key,
        label=work.label,
        loop=loop,
        since=dispatch and dispatch.since,
        raised=tuple(finding for finding in loop.open if finding.id not in was_open),
        addressed=addressed,
        proved_fixed=fixed,
        line=f"{work.label}: {line}",
    )
    await ctx.note(work.key / f"pass-{number}", judged)
    return loop


async def _review(
    repros: Reproductions, policy: Policy, loop: LoopState, dispatch: Dispatch, ids: Iterator[str]
) -> Assessment:
    """A verdict that rests only on unconfirmed findings goes back to the judge, once."""
    ctx, key, work = repros.ctx, repros.key, repros.work

    async def ask(name: str, question: Dispatch) -> tuple[Assessment, tuple[Finding, ...]]:
        found = policy.assess(loop, await ask_judges(ctx, key / name, work, question), ids)
        if found.verdict_rests_on is None:
            return found, ()
        _, unconfirmed = await repros.confirm(found.loop.open, question.since or loop.head)
        marked = {finding.id: finding for finding in unconfirmed}
        standing = found.loop.replace(
            open=tuple(marked.get(finding.id, finding) for finding in found.loop.open)
        )
        return replace(found, loop=standing), unconfirmed

    first, unconfirmed = await ask("review", dispatch)
    if not unconfirmed or first.verdict_rests_on != frozenset(f.id for f in unconfirmed):
        return first
    said = f"the verdict ({first.loop.verdict}) rests only on unconfirmed findings"
    await work.notice(ctx, key, [f"{said}, so it is asked for again"])
    again = dispatch.replace(items=dispatch.items + items(unconfirmed))
    second, _ = await ask(
        "review-again", again.with_briefing(unconfirmed=tuple(f.id for f in unconfirmed))
    )
    return second


async def _decide(
    repros: Reproductions, judged: LoopState, assessment: Assessment, base: Commit, is_last: bool
) -> tuple[LoopState, tuple[Finding, ...]]:
    """Returns the new loop state, and the findings that their reproductions show to be fixed."""
    ctx, key, work, loop = repros.ctx, repros.key, repros.work, assessment.loop
    not_deferred = await _defer(repros, assessment.minor, base)
    await work.notice(ctx, work.key, _for_the_user(ctx.state, loop))

    # A confirmed finding closes only if the judge says so and its reproduction passes.
    addressed = {f.id for f in judged.open} - {f.id for f in loop.open}
    earlier, disputed = await repros.correct(judged.open, assessment.corrections, addressed)
    staying = tuple(f for f in earlier if f.still_fails or f.id not in addressed)
    fixed = tuple(finding for finding in earlier if finding not in staying)
    new, unconfirmed = await repros.confirm([f for f in loop.open if not f.confirmed], base)
    mandated, unconfirmed_too = await repros.confirm(assessment.mandated, base)
    # After feedback, the question about a disputed one is whether the user asked for it.
    asked_for = disputed if ctx.state.feedback and not is_last else ()
    unconfirmed += unconfirmed_too + (() if asked_for else disputed)

    loop = loop.replace(open=staying + new + not_deferred)
    if is_last:  # the arbiter is about to rule on all that is open
        return loop.replace(open=loop.open + mandated + unconfirmed), fixed
    maybe_wanted = repros.maybe_wanted(loop.open) + asked_for
    loop = loop.replace(open=tuple(finding for finding in loop.open if finding not in maybe_wanted))
    decided = await arbitrate(
        ctx,
        key,
        work,
        loop,
        "plan-mandated",
        mandated,
        assessment.unverified,
        unconfirmed,
        maybe_wanted,
    )
    return loop.replace(open=loop.open + to_fix(decided)), fixed


def _for_the_user(state: State, loop: LoopState) -> Iterator[str]:
    if loop.overview:
        yield f"what was built: {loop.overview}"
    for step in handover.by_hand(state) if loop.verified else ():
        if evidence := loop.verified.get(step.id):
            yield f"verified, so no longer by hand: {step.text} Evidence: {evidence}"
    yield from (f"check by hand: {text}" for text in handover.worth_saying(loop.by_hand))


async def _defer(
    repros: Reproductions, findings: tuple[Finding, ...], base: Commit
) -> tuple[Finding, ...]:
    """Returns those that cannot wait: serious ones from outside a fix, once they are confirmed."""
    work, urgent = repros.work, []
    for reported in findings:
        standing, _ = await repros.confirm([reported], base)
        finding = standing[0] if standing else reported.replace(repro="")
        if finding.confirmed and finding.severity != "minor":
            urgent.append(finding)
        else:
            deferred = Deferred(tasks=work.tasks, label=work.label, finding=finding)
            key = repros.key / f"deferred-{digest(finding.id, finding.text)}"
            await repros.ctx.note(key, deferred)
    return tuple(urgent)


async def converge_and_rule(ctx: Context, work: WorkItem, policy: Policy) -> LoopState:
    """Runs the loop, then gets a ruling on every finding that is still open."""
    loop = await converge(ctx, work, policy)
    if loop.leftover:
        raise NeedsPerson(
            f"{work.label} could not be committed in {policy.rounds} rounds; its work is kept "
            f"as {loop.leftover[:7]}. Remove the cause, then run again with "
            f"--redo {work.task}. {loop.rejection}"
        )
    await arbitrate(ctx, work.key, work, loop, "breaker", loop.open)
    return loop
