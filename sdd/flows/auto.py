"""`sdd auto`, once it has a plan: implement it, then verify with a fresh agent."""

from collections.abc import Iterator
from dataclasses import dataclass

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Finished
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.plan_snapshot import Document
from sdd.domain.results import VerifierResult
from sdd.domain.run_options import RunOptions
from sdd.domain.steps import Dispatch, Reply
from sdd.flows.attempts import (
    AttemptPolicy,
    assessed,
    attempt_judge,
    finished_from,
    replace_findings,
    start_work,
)
from sdd.flows.checks import adopt_checks
from sdd.flows.context import Context
from sdd.flows.converge import Assessment, converge
from sdd.flows.work_item import WorkItem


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
