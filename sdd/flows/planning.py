"""Research, and writing or revising a plan, for `sdd plan` and `sdd auto`."""

from dataclasses import dataclass

from sdd.domain.briefing import Revision
from sdd.domain.facts import PlanDrafted, PlanQuestion
from sdd.domain.frozen import Commit, digest
from sdd.domain.keys import Key
from sdd.domain.plan_snapshot import Document
from sdd.domain.results import MarkdownResult, PlanResult
from sdd.domain.roles import Role
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import Dispatch, SaveDocument
from sdd.flows.attempts import read_only_dispatch
from sdd.flows.context import Context, dispatch_agent, gather_all, notice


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

    async def draft(index: int) -> PlanDrafted:
        planner = _dispatch(ctx.state, options, "planner", research, index)
        return await _write_plan(ctx, f"draft-{index + 1}", planner)

    plan, *others = drafts = await gather_all(*map(draft, range(planning.planners)))
    if others:
        refiner = _dispatch(ctx.state, options, "refiner", research).with_briefing(
            drafts=tuple(each.plan for each in drafts),
            assumptions=tuple(dict.fromkeys(text for each in drafts for text in each.assumptions)),
            questions=tuple(dict.fromkeys(q.in_full for each in drafts for q in each.questions)),
        )
        plan = await _write_plan(ctx, "refined", refiner)
    await ctx.note(Key("drafted"), plan.replace(research=research))


async def revise_plan(
    ctx: Context, options: RunOptions, plan: Document, edits: str, checkout: Commit
) -> None:
    """Has one planner act on the new feedback. `plan` is the user's file, with their `edits`."""
    before, feedback = ctx.state.draft, tuple(ctx.state.plan_feedback)
    assert before, "feedback is on a draft"
    planner = _dispatch(ctx.state, options, "planner", before.research).with_briefing(
        plan=plan,
        feedback=feedback[before.feedback_taken :],
        assumptions=before.assumptions,
        questions=tuple(question.in_full for question in before.questions),
        revision=Revision(edits=edits, earlier_feedback=feedback[: before.feedback_taken]),
    )
    name = f"revision-{len(feedback)}-{digest(plan.blob)[:6]}"
    revised = await _write_plan(ctx, name, planner.replace(commit=checkout))
    revised = revised.replace(
        path=before.path, research=before.research, revises=plan, feedback_taken=len(feedback)
    )
    await ctx.note(Key(name) / f"drafted-{ctx.state.drafts}", revised)


def _dispatch(
    state: State, options: RunOptions, role: Role, research: Document | None, index: int = 0
) -> Dispatch:
    return read_only_dispatch(state, options, role, index=index).with_briefing(
        report=research,
        commands=options.checks,
        setup=options.setup,
        earlier_runs=state.earlier_runs,
    )


async def _write_plan(ctx: Context, name: str, dispatch: Dispatch) -> PlanDrafted:
    result = (await dispatch_agent(ctx, Key(name), dispatch, "Plan")).read(PlanResult)
    plan = await ctx.do(Key(name) / "keep", SaveDocument(file=f"{name}.md", text=result.markdown))
    return PlanDrafted(
        plan=plan,
        stage="drafted",
        assumptions=tuple(text.strip() for text in result.assumptions if text.strip()),
        questions=tuple(PlanQuestion.of(text) for text in result.questions if text.strip()),
    )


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
