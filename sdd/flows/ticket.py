"""`sdd ticket` and `sdd evaluate`: a change, held to a ticket by a doubting evaluator."""

from collections.abc import Iterator
from dataclasses import dataclass

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Finished
from sdd.domain.model import Commit
from sdd.domain.outline import Document
from sdd.domain.results import EvaluatorResult
from sdd.domain.standing import Standing
from sdd.domain.steps import Dispatch, Reply, RunChecks, Site
from sdd.domain.terms import Terms
from sdd.flows.checks import adopt_checks
from sdd.flows.cold import ColdPolicy, ending, open_subject, relisted
from sdd.flows.context import Context
from sdd.flows.converge import Assessment, converge
from sdd.flows.subject import Subject

CYCLES = 3


@dataclass(frozen=True)
class TicketPolicy(ColdPolicy):
    def judge(self, subject: Subject, standing: Standing) -> Dispatch:
        return subject.dispatch("evaluator", "opus", standing, since=subject.opened.base)

    def assess(self, standing: Standing, reply: Reply, ids: Iterator[str]) -> Assessment:
        result = reply.read(EvaluatorResult)
        ran = "; ".join(f"`{run.command}`: {run.result}" for run in result.commands)
        standing = relisted(standing, ids, (("important", reason) for reason in result.reasons))
        standing = standing.but(verdict=result.verdict, summary=ran and f"The evaluator ran {ran}")
        if result.verdict == "revise":
            return Assessment(standing)
        return Assessment(standing.but(open=()), minor=standing.open)


async def work_ticket(ctx: Context, terms: Terms, commands: tuple[str, ...]) -> Finished:
    state, base = ctx.state, ctx.state.started.base
    terms = _with(terms, commands)
    # The ticket's own checks must pass, however they stood before.
    await adopt_checks(ctx, base, terms.checks, terms.setup, declared=True, required=commands)
    excused = tuple(check for check in state.never_green if check not in commands)
    start = Standing(head=base, tier=terms.ladder.allow("sonnet"), excused=excused)
    subject = await open_subject(ctx, terms, "ticket", base, start, Briefing())
    standing = await converge(ctx, subject, TicketPolicy(CYCLES - 1))
    options = (
        "Mend the rest yourself, then check it: sdd evaluate TICKET",
        "Sharpen the ticket and run it again; it goes on from the files as they are.",
    )
    return ending(standing, options if standing.open else ())


async def evaluate(
    ctx: Context, terms: Terms, commands: tuple[str, ...], head: Commit, handoff: Document | None
) -> Finished:
    base, terms = ctx.state.started.base, _with(terms, commands)
    if terms.checks:  # so that the change is not blamed for what only sdd's copy lacks
        site = Site(setup=terms.setup)
        trial = RunChecks(
            commit=head, commands=terms.checks, site=site, exact=True, baseline="final"
        )
        await ctx.do("evaluate/round-0/checks", trial)
    start = Standing(head=head, tier=terms.ladder.allow("opus"), written=True, report=handoff)
    subject = await open_subject(ctx, terms, "evaluate", base, start, Briefing())
    standing = await converge(ctx, subject, TicketPolicy(rounds=0))
    return ending(standing).but(headline=f"Verdict: {standing.outcome}.")


def _with(terms: Terms, commands: tuple[str, ...]) -> Terms:
    return terms.but(checks=tuple(dict.fromkeys(commands + terms.checks)))
