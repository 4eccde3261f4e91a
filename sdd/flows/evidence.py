"""What the controller finds out about a change's tests before a judge sees the change."""

from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.old_tests import OldTests
from sdd.domain.steps import Dispatch, ProveTests, RunOldTests
from sdd.domain.test_output import running_tests
from sdd.flows.context import Context
from sdd.flows.work_item import WorkItem


async def with_evidence(
    ctx: Context, key: Key, work: WorkItem, loop: LoopState, dispatch: Dispatch
) -> Dispatch:
    since = dispatch.since
    if not since or since == loop.head:
        return dispatch
    old_tests = await ctx.do(key / "old-tests", old_tests_step(work, loop, since))
    await work.notice(ctx, key, (f"old tests: {r}" for r in old_tests.remarks))
    dispatch = dispatch.with_briefing(old_tests=old_tests)
    if not work.prove_tests:
        return dispatch
    proof = await ctx.do(key / "proof", proof_step(work, loop, since))
    await work.notice(ctx, key, (f"proof: {r}" for r in proof.remarks))
    return dispatch.with_briefing(proof=proof)


async def old_tests_of_result(
    ctx: Context, key: Key, work: WorkItem, loop: LoopState, judge: Dispatch
) -> OldTests:
    """The judge may see only the last fix, but the user is told of the result as a whole."""
    seen, base = judge.briefing.old_tests, work.opened.base
    if judge.since == base:
        return seen
    whole = await ctx.do(key / "all-old-tests", old_tests_step(work, loop, base))
    return whole.plus(seen, known=loop.old_tests) if loop.reviewed else whole


def proof_step(work: WorkItem, loop: LoopState, base: Commit) -> ProveTests:
    # A check that was failing anyway would fail without the change, and prove nothing.
    was_red = work.opened.start.excused
    tests = [c for c in running_tests(work.checks, loop.checks) if c in _passing(loop)]
    return ProveTests(
        base=base,
        head=loop.head,
        commands=tuple(command for command in tests if command not in was_red),
        failed_before=tuple(command for command in tests if command in was_red),
        slot=work.slot,
        task=work.task,
    )


def old_tests_step(work: WorkItem, loop: LoopState, base: Commit) -> RunOldTests:
    return RunOldTests(
        base=base,
        head=loop.head,
        commands=work.checks,
        passing=_passing(loop),
        running_tests=running_tests(work.checks, loop.checks),
        slot=work.slot,
        task=work.task,
    )


def _passing(loop: LoopState) -> tuple[str, ...]:
    return tuple(run.command for run in loop.checks if run.passed)
