"""`sdd ticket` and `sdd evaluate`: an evaluator judges a change against a ticket."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Finished
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.plan_snapshot import Document
from sdd.domain.results import EvaluatorResult
from sdd.domain.run_options import RunOptions
from sdd.domain.steps import CheckoutSlot, Dispatch, Reply, RunChecks
from sdd.domain.verdict import verdict
from sdd.flows.attempts import (
    AttemptPolicy,
    assessed,
    attempt_judge,
    finished_from,
    replace_findings,
    start_work,
)
from sdd.flows.checks import adopt_checks
from sdd.flows.context import Context, notice
from sdd.flows.converge import Assessment, converge
from sdd.flows.requirements import as_items, list_once
from sdd.flows.work_item import WorkItem

CYCLES = 3


@dataclass(frozen=True)
class TicketPolicy(AttemptPolicy):
    def judge(self, work: WorkItem, loop: LoopState) -> Dispatch:
        return attempt_judge(work, "evaluator", loop)

    def assess(self, loop: LoopState, reply: Reply, ids: Iterator[str]) -> Assessment:
        result = reply.read(EvaluatorResult)
        ran = "; ".join(f"`{run.command}`: {run.result}" for run in result.commands)
        unmet, evidence = ((), result.reasons) if result.verdict == "pass" else (result.reasons, ())
        repros = {result.reasons[given.reason - 1]: given.repro for given in result.repros}
        loop = replace_findings(loop, ids, (("important", reason) for reason in unmet), repros)
        summary = ran and f"The evaluator ran {ran}"
        loop = loop.replace(verdict=result.verdict, summary=summary, evidence=evidence)
        return replace(assessed(loop, result.corrections), probes=result.probes)


async def work_ticket(
    ctx: Context, run_options: RunOptions, commands: tuple[str, ...], criteria: tuple[str, ...]
) -> Finished:
    state, base = ctx.state, ctx.state.started.base
    run_options = _with_checks(run_options, commands)
    await _note_checks(ctx, commands)
    # The ticket's own checks must pass, even if they were failing before.
    await adopt_checks(
        ctx, base, run_options.checks, run_options.setup, True, run_options, required=commands
    )
    excused = tuple(check for check in state.checks.never_green if check not in commands)
    head = state.started.snapshot or base
    start = LoopState(head=head, tier=run_options.limits.allow("sonnet"), excused=excused)
    work = await start_work(
        ctx, run_options, Key("ticket"), base, start, await _briefing(ctx, criteria)
    )
    loop = await converge(ctx, work, TicketPolicy(CYCLES - 1))
    options = (
        "Mend the rest yourself, then check it: sdd evaluate TICKET",
        "Sharpen the ticket and run it again; it goes on from the files as they are.",
    )
    return finished_from(state, run_options, options if loop.open else ())


async def evaluate(
    ctx: Context,
    options: RunOptions,
    commands: tuple[str, ...],
    criteria: tuple[str, ...],
    head: Commit,
    handoff: Document | None,
) -> Finished:
    base, options = ctx.state.started.base, _with_checks(options, commands)
    await _note_checks(ctx, commands)
    given = ["the evaluator gets the author's note on the change"] if handoff else []
    await notice(ctx, Key("ticket-handoff"), "Ticket", (), given)
    if options.checks:  # so that a file missing only from sdd's copy is not blamed on the change
        slot = CheckoutSlot(setup=options.setup)
        trial = RunChecks(
            commit=head, commands=options.checks, slot=slot, exact=True, baseline="final"
        )
        await ctx.do(Key("evaluate/round-0/checks"), trial)
    start = LoopState(head=head, tier=options.limits.allow("opus"), written=True, report=handoff)
    work = await start_work(
        ctx, options, Key("evaluate"), base, start, await _briefing(ctx, criteria)
    )
    loop = await converge(ctx, work, TicketPolicy(rounds=0))
    return verdict(ctx.state, options.require_green).replace(headline=f"Verdict: {loop.outcome}.")


async def _briefing(ctx: Context, criteria: tuple[str, ...]) -> Briefing:
    await list_once(ctx, criteria)
    return Briefing(requirements=as_items(ctx.state.requirements.table()))


async def _note_checks(ctx: Context, commands: tuple[str, ...]) -> None:
    said = (f"its own check, which must pass: `{command}`" for command in commands)
    await notice(ctx, Key("ticket-checks"), "Ticket", (), said)


def _with_checks(options: RunOptions, commands: tuple[str, ...]) -> RunOptions:
    return options.replace(checks=tuple(dict.fromkeys(commands + options.checks)))
