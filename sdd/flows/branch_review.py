"""`sdd review`: the final review of a branch that has no plan."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Landed
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.run_options import RunOptions
from sdd.domain.steps import CheckoutSlot, Reply, RunChecks
from sdd.flows.checks import adopt_checks
from sdd.flows.context import Context, finish, notice
from sdd.flows.converge import Assessment, converge
from sdd.flows.final_review import FINAL, fix_and_finish, open_final
from sdd.flows.review import FinalPolicy
from sdd.flows.work_item import WorkItem

BRANCH = Key("branch")
"""The user's commits. They count as landed, so they are the run's tip and fixes go on top."""


@dataclass(frozen=True)
class BranchPolicy(FinalPolicy):
    def assess(self, loop: LoopState, reply: Reply, ids: Iterator[str]) -> Assessment:
        """There is no plan to order a defect, so no arbiter may park one for that reason."""
        found = super().assess(loop, reply, ids)
        plain = [finding.replace(plan_mandated=False) for finding in found.mandated]
        minor = tuple(finding for finding in plain if finding.severity == "minor")
        serious = tuple(finding for finding in plain if finding.severity != "minor")
        standing = found.loop.replace(open=found.loop.open + serious)
        return replace(found, loop=standing, minor=found.minor + minor, mandated=())


async def review_branch(ctx: Context, options: RunOptions, will_fix: bool) -> None:
    """Checks and reviews, and writes nothing. Gives no verdict if fixes are to follow."""
    state = ctx.state
    # The branch may bring what its setup needs, so a setup that fails on the base is no error.
    await adopt_checks(ctx, state.started.base, options.checks, options.setup, False, options)
    if options.checks or options.setup:
        # What fails only in sdd's copy must be neither blamed on the branch nor excused.
        trial = RunChecks(
            commit=state.tip,
            commands=options.checks,
            slot=CheckoutSlot(setup=options.setup),
            needs_setup=any(command in state.checks.never_green for command in options.setup),
            exact=True,
            baseline="final",
        )
        await ctx.do(FINAL.round(0) / "checks", trial)
    if not options.checks:
        await notice(ctx, FINAL, "Note", (), ["no checks; only the review gates this branch"])
    loop = await converge(ctx, await _open(ctx, options), BranchPolicy(rounds=0))
    await ctx.note(BRANCH / "checked", Landed(work_item=BRANCH, tip=loop.head, checks=loop.checks))
    if not (will_fix and loop.open):
        await finish(ctx, options)


async def fix_branch(ctx: Context, options: RunOptions) -> None:
    await fix_and_finish(ctx, options, await _open(ctx, options), BranchPolicy())


async def _open(ctx: Context, options: RunOptions) -> WorkItem:
    # The commit messages go in the plan's place, so that a template which expects one still works.
    briefing = Briefing(plan=ctx.state.started.brief)
    work = await open_final(ctx, options)
    return replace(work, briefing=briefing, message="Fix what the review found")
