"""`sdd plan` and `sdd auto`: research, a plan, and its execution under a cold verifier."""

from collections.abc import Iterator
from dataclasses import dataclass

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Drafted, Finished
from sdd.domain.model import Commit
from sdd.domain.outline import Document
from sdd.domain.results import MarkdownResult, VerifierResult
from sdd.domain.standing import Standing
from sdd.domain.steps import Dispatch, Keep, Reply
from sdd.domain.terms import Terms
from sdd.flows.checks import adopt_checks
from sdd.flows.cold import ColdPolicy, ending, open_subject, reader, relisted, together
from sdd.flows.context import Context, consult, notice
from sdd.flows.converge import Assessment, converge
from sdd.flows.subject import Subject


@dataclass(frozen=True)
class Planning:
    sources: tuple[str, ...]
    notes: tuple[str, ...]
    researchers: int
    planners: int


async def draft_plan(ctx: Context, terms: Terms, planning: Planning) -> None:
    research = None
    if planning.sources or planning.notes:
        research = await _research(ctx, terms, planning)

    async def draft(seat: int) -> Document:
        planner = reader(ctx.state, terms, "planner", "opus", seat).telling(report=research)
        return await _written(ctx, f"draft-{seat + 1}", planner)

    plan, *others = await together(*map(draft, range(planning.planners)))
    if others:
        refiner = reader(ctx.state, terms, "refiner", "opus")
        plan = await _written(
            ctx, "refined", refiner.telling(report=research, drafts=(plan, *others))
        )
    await ctx.note("drafted", Drafted(plan=plan, stage="drafted"))


async def _written(ctx: Context, name: str, dispatch: Dispatch) -> Document:
    markdown = (await consult(ctx, name, dispatch, "Plan")).read(MarkdownResult).markdown
    return await ctx.do(f"{name}/keep", Keep(file=f"{name}.md", text=markdown))


async def _research(ctx: Context, terms: Terms, planning: Planning) -> Document:
    def research(seat: int) -> Dispatch:
        researcher = reader(ctx.state, terms, "researcher", "sonnet", seat)
        return researcher.telling(sources=planning.sources, feedback=planning.notes)

    seats = range(planning.researchers)
    replies = await together(*(ctx.do(f"research-{n + 1}", research(n)) for n in seats))
    troubles = dict.fromkeys(
        text for reply in replies for text in (*reply.notices, reply.alarm) if text
    )
    await notice(ctx, "research", "Research", (), troubles)
    briefs = [
        f"# Research brief {number}\n\n{reply.read(MarkdownResult).markdown}"
        for number, reply in enumerate(replies, 1)
    ]
    briefs += [f"Note: {trouble}" for trouble in troubles]
    return await ctx.do("research/keep", Keep(file="research.md", text="\n\n".join(briefs) + "\n"))


@dataclass(frozen=True)
class AutoPolicy(ColdPolicy):
    def judge(self, subject: Subject, standing: Standing) -> Dispatch:
        verifier = subject.dispatch("verifier", "opus", standing, since=subject.opened.base)
        return verifier.telling(report=None)

    def assess(self, standing: Standing, reply: Reply, ids: Iterator[str]) -> Assessment:
        result = reply.read(VerifierResult)
        gaps = ((gap.kind, f"{gap.requirement}: {gap.issue}") for gap in result.gaps)
        verdict = "pass" if result.passed else "fail"
        return Assessment(
            relisted(standing, ids, gaps).but(verdict=verdict, summary=result.summary)
        )


async def execute_plan(
    ctx: Context, terms: Terms, plan: Document, base: Commit, max_rounds: int
) -> Finished:
    await adopt_checks(ctx, base, terms.checks, terms.setup, declared=True)
    start = Standing(head=base, tier=terms.ladder.allow("sonnet"), excused=ctx.state.never_green)
    subject = await open_subject(ctx, terms, "auto", base, start, Briefing(plan=plan))
    standing = await converge(ctx, subject, AutoPolicy(max_rounds - 1))
    more = f"Go on with this run: the same command with --max-rounds {standing.round + 2}"
    return ending(standing, [more] if standing.open else [])
