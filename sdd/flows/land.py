"""Lands reviewed work on the run branch, by fast-forward or by a merge that is checked first."""

import asyncio
from dataclasses import replace

from sdd.domain.facts import Landed, WorkStarted
from sdd.domain.findings import failing
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.steps import AdvanceBranch, Merge, MergeResult
from sdd.domain.tiers import highest
from sdd.flows.checks import check
from sdd.flows.context import Context
from sdd.flows.converge import converge_and_rule
from sdd.flows.review import TaskPolicy
from sdd.flows.work_item import WorkItem


async def land(ctx: Context, work: WorkItem, loop: LoopState, lock: asyncio.Semaphore) -> None:
    state, attempt = ctx.state, 0
    fork = work.opened.start
    while work.key not in state.work.landed:
        attempt += 1
        key = work.key.merge(attempt)
        if key not in state.work.opened:
            async with lock:
                work.require_wanted(state)
                if state.tip == fork.head:
                    await note_landing(ctx, work, loop)
                else:
                    await _merge(ctx, key, work, loop, fork)
        if key in state.work.opened:  # other tasks may land meanwhile, so merge the result again
            resolution = replace(work, opened=state.work.opened[key], prove_tests=False)
            loop = await converge_and_rule(ctx, resolution, TaskPolicy(prefix="merge "))
            fork = resolution.opened.start.replace(head=resolution.opened.base)
    await advance(ctx, work)


async def note_landing(ctx: Context, work: WorkItem, loop: LoopState, said: str = "") -> None:
    line = said and f"{work.label}: {said}"
    landed = Landed(
        tasks=work.tasks, work_item=work.key, tip=loop.head, checks=loop.checks, line=line
    )
    await ctx.note(work.key / "landed", landed)


async def advance(ctx: Context, work: WorkItem) -> None:
    key = work.key / "advance"
    advanced = await ctx.do(key, AdvanceBranch(commit=ctx.state.work.landed[work.key].tip))
    await work.notice(ctx, key, advanced.notices)


async def _merge(ctx: Context, key: Key, work: WorkItem, loop: LoopState, fork: LoopState) -> None:
    """Merges and records the landing, or starts a work item at `key` to resolve the merge."""
    tip = ctx.state.tip
    ours, theirs = ctx.state.checks.red, failing(loop.checks)
    # A check that fails on either side is excused, unless one side fixed it.
    fixed = set(fork.excused) - (set(ours) & set(theirs))
    excused = tuple(check for check in dict.fromkeys(ours + theirs) if check not in fixed)
    start = LoopState(
        head=tip, tier=highest("sonnet", loop.tier), excused=excused, report=loop.report
    )
    step = Merge(tip=tip, head=loop.head, message=work.merge_message, slot=work.slot)
    merged = await ctx.do(key, step)
    resolution = WorkStarted(
        tasks=work.tasks, work_item=key, base=tip, start=start, merging=loop.head, line=""
    )
    await land_or_resolve(ctx, work, resolution, merged, tip[:7])


async def land_or_resolve(
    ctx: Context,
    work: WorkItem,
    resolution: WorkStarted,
    merged: MergeResult,
    other_side: str,
    said: str = "",
) -> None:
    """Lands a merge that is clean and breaks no check. Otherwise it starts `resolution`."""
    key, start, clash = Key(resolution.work_item), resolution.start, merged.trouble
    if merged.commit:
        start = await check(ctx, key, work, start.replace(head=merged.commit))
        broken = [command for command in failing(start.checks) if command not in start.excused]
        work.require_wanted(ctx.state)
        if not broken:
            await note_landing(ctx, work, start, said)
            return
        clash = f"the merge breaks `{'`, `'.join(broken)}`, which passed before it"
    line = f"{work.label}: merge with {other_side} goes to an implementer ({clash})"
    await ctx.note(key / "open", resolution.replace(start=start, clash=clash, line=line))
