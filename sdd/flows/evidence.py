"""What the controller finds out about a change's tests before a judge sees the change."""

from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.old_tests import OldTests
from sdd.domain.steps import Dispatch, ProveTests, RunOldTests
from sdd.flows.context import Context, notice
from sdd.flows.work_item import WorkItem


async def with_evidence(
    ctx: Context, key: Key, work: WorkItem, loop: LoopState, dispatch: Dispatch
) -> Dispatch:
    if not dispatch.since or dispatch.since == loop.head:
        return dispatch
    old_tests = await _run_old_tests(ctx, key / "old-tests", work, loop, dispatch.since)
    await notice(ctx, key, work.label, work.tasks, (f"old tests: {r}" for r in old_tests.remarks))
    dispatch = dispatch.with_briefing(old_tests=old_tests)
    if not work.prove_tests:
        return dispatch
    # A check that was failing anyway would fail without the change, and prove nothing.
    was_red = work.opened.start.excused
    step = ProveTests(
        base=dispatch.since,
        head=loop.head,
        commands=tuple(command for command in _passing(loop) if command not in was_red),
        failed_before=tuple(command for command in _passing(loop) if command in was_red),
        slot=work.slot,
        task=work.task,
    )
    proof = await ctx.do(key / "proof", step)
    await notice(ctx, key, work.label, work.tasks, (f"proof: {r}" for r in proof.remarks))
    return dispatch.with_briefing(proof=proof)


async def old_tests_of_result(
    ctx: Context, key: Key, work: WorkItem, loop: LoopState, judge: Dispatch
) -> OldTests:
    """The judge may see only the last fix, but the user is told of the result as a whole."""
    seen, base = judge.briefing.old_tests, work.opened.base
    if judge.since == base:
        return seen
    whole = await _run_old_tests(ctx, key / "all-old-tests", work, loop, base)
    return whole.plus(seen, known=loop.old_tests) if loop.reviewed else whole


async def _run_old_tests(
    ctx: Context, key: Key, work: WorkItem, loop: LoopState, base: Commit
) -> OldTests:
    step = RunOldTests(
        base=base,
        head=loop.head,
        commands=work.checks,
        passing=_passing(loop),
        slot=work.slot,
        task=work.task,
    )
    return await ctx.do(key, step)


def _passing(loop: LoopState) -> tuple[str, ...]:
    return tuple(run.command for run in loop.checks if run.passed)
