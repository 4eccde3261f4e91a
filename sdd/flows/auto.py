"""`sdd plan` and `sdd auto`: research, plan, implement, then verify with a fresh agent."""

from collections.abc import Iterator
from dataclasses import dataclass

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Finished, PlanDrafted
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.plan_snapshot import Document
from sdd.domain.results import MarkdownResult, VerifierResult
from sdd.domain.run_options import RunOptions
from sdd.domain.steps import Dispatch, Reply, SaveDocument
from sdd.flows.attempts import (
    AttemptPolicy,
    assessed,
    attempt_judge,
    finished_from,
    read_only_dispatch,
    replace_findings,
    start_work,
)
from sdd.flows.checks import adopt_checks
from sdd.flows.context import Context, dispatch_agent, gather_all, notice
from sdd.flows.converge import Assessment, converge
from sdd.flows.work_item import WorkItem


@dataclass(frozen=True)
class PlanningOptions:
    sources: tuple[str, ...]
    notes: tuple[str, ...]
    researchers: int
    planners: int


async def draft_plan(ctx: Context, options: RunOptions, planning: PlanningOptions) -> None:
    research = None
    if planning.sources or planning.notes:
        research = await _research(ctx, options, planning)

    async def draft(index: int) -> Document:
        planner = read_only_dispatch(ctx.state, options, "planner", index=index).with_briefing(
            report=research
        )
        return await _write_document(ctx, f"draft-{index + 1}", planner)

    plan, *others = await gather_all(*map(draft, range(planning.planners)))
    if others:
        refiner = read_only_dispatch(ctx.state, options, "refiner")
        plan = await _write_document(
            ctx, "refined", refiner.with_briefing(report=research, drafts=(plan, *others))
        )
    await ctx.note(Key("drafted"), PlanDrafted(plan=plan, stage="drafted"))


async def _write_document(ctx: Context, name: str, dispatch: Dispatch) -> Document:
    markdown = (
        (await dispatch_agent(ctx, Key(name), dispatch, "Plan")).read(MarkdownResult).markdown
    )
    return await ctx.do(Key(name) / "keep", SaveDocument(file=f"{name}.md", text=markdown))


async def _research(ctx: Context, options: RunOptions, planning: PlanningOptions) -> Document:
    def research(index: int) -> Dispatch:
        researcher = read_only_dispatch(ctx.state, options, "researcher", index=index)
        return researcher.with_briefing(sources=planning.sources, feedback=planning.notes)

    sources = (f"source: {source}" for source in planning.sources)
    notes = (f"the user's note: {note}" for note in planning.notes)
    await notice(ctx, Key("research"), "Research", (), (*sources, *notes))
    indexes = range(planning.researchers)
    replies = await gather_all(*(ctx.do(Key(f"research-{n + 1}"), research(n)) for n in indexes))
    warnings = dict.fromkeys(
        text for reply in replies for text in (*reply.notices, reply.alarm) if text
    )
    await notice(ctx, Key("research"), "Research", (), warnings)
    briefs = [
        f"# Research brief {number}\n\n{reply.read(MarkdownResult).markdown}"
        for number, reply in enumerate(replies, 1)
    ]
    briefs += [f"Note: {warning}" for warning in warnings]
    return await ctx.do(
        Key("research/keep"), SaveDocument(file="research.md", text="\n\n".join(briefs) + "\n")
    )


@dataclass(frozen=True)
class AutoPolicy(AttemptPolicy):
    def judge(self, work: WorkItem, loop: LoopState) -> Dispatch:
        return attempt_judge(work, "verifier", loop).with_briefing(report=None)

    def assess(self, loop: LoopState, reply: Reply, ids: Iterator[str]) -> Assessment:
        result = reply.read(VerifierResult)
        gaps = [(gap, f"{gap.requirement}: {gap.issue}") for gap in result.gaps]
        repros = {text: gap.repro for gap, text in gaps}
        loop = replace_findings(loop, ids, ((gap.kind, text) for gap, text in gaps), repros)
        verdict = "pass" if result.passed else "fail"
        return assessed(loop.replace(verdict=verdict, summary=result.summary), result.corrections)


async def execute_plan(
    ctx: Context,
    options: RunOptions,
    plan: Document,
    acceptance: tuple[str, ...],
    base: Commit,
    max_rounds: int,
) -> Finished:
    await adopt_checks(ctx, base, options.checks, options.setup, True, options, required=acceptance)
    start = LoopState(
        head=base, tier=options.limits.allow("sonnet"), excused=ctx.state.checks.never_green
    )
    work = await start_work(ctx, options, Key("auto"), base, start, Briefing(plan=plan))
    loop = await converge(ctx, work, AutoPolicy(max_rounds - 1))
    more = f"Go on with this run: the same command with --max-rounds {loop.round + 2}"
    return finished_from(ctx.state, options, [more] if loop.open else [])
