"""Gets reviewed work onto the run branch: by fast-forward, or by a merge that is checked first."""

import asyncio
from dataclasses import replace

from sdd.domain.facts import Landed, Opened
from sdd.domain.findings import failing
from sdd.domain.standing import Standing
from sdd.domain.steps import Advance, Merge
from sdd.domain.tiers import highest
from sdd.flows.breaker import settle
from sdd.flows.checks import check
from sdd.flows.context import Context, notice
from sdd.flows.review import TaskPolicy
from sdd.flows.subject import Subject


async def land(ctx: Context, subject: Subject, standing: Standing, turn: asyncio.Semaphore) -> None:
    state, attempt = ctx.state, 0
    fork = subject.opened.start
    while subject.key not in state.landed:
        key = f"{subject.key}/merge-{(attempt := attempt + 1)}"
        if key not in state.opened:
            async with turn:
                if state.tip == fork.head:
                    await note_landing(ctx, subject, standing)
                else:
                    await _merge(ctx, key, subject, standing, fork)
        if key in state.opened:  # others may land meanwhile, so the result is merged in turn
            resolution = replace(subject, opened=state.opened[key], prove_tests=False)
            standing = await settle(ctx, resolution, TaskPolicy(prefix="merge "))
            fork = resolution.opened.start.but(head=resolution.opened.base)
    await advance(ctx, subject)


async def note_landing(ctx: Context, subject: Subject, standing: Standing) -> None:
    landed = Landed(
        tasks=subject.tasks, subject=subject.key, tip=standing.head, checks=standing.checks
    )
    await ctx.note(f"{subject.key}/landed", landed)


async def advance(ctx: Context, subject: Subject) -> None:
    key = f"{subject.key}/advance"
    advanced = await ctx.do(key, Advance(commit=ctx.state.landed[subject.key].tip))
    await notice(ctx, key, subject.label, subject.tasks, advanced.notices)


async def _merge(
    ctx: Context, key: str, subject: Subject, standing: Standing, fork: Standing
) -> None:
    """Notes either a landing or, under `key`, the opening of a resolution."""
    tip = ctx.state.tip
    ours, theirs = ctx.state.red, failing(standing.checks)
    # The merge inherits a failure that either side brought, but not one that either side mended.
    mended = set(fork.excused) - (set(ours) & set(theirs))
    excused = tuple(check for check in dict.fromkeys(ours + theirs) if check not in mended)
    start = Standing(
        head=tip, tier=highest("sonnet", standing.tier), excused=excused, report=standing.report
    )
    message = f"Merge {subject.message[:1].lower()}{subject.message[1:]}"
    merged = await ctx.do(
        key, Merge(tip=tip, head=standing.head, message=message, site=subject.site)
    )
    clash = merged.trouble
    if merged.commit:
        start = await check(ctx, key, subject, start.but(head=merged.commit))
        broken = [command for command in failing(start.checks) if command not in excused]
        if not broken:
            await note_landing(ctx, subject, start)
            return
        clash = f"the merge breaks `{'`, `'.join(broken)}`, which passed before it"
    opened = Opened(
        tasks=subject.tasks,
        subject=key,
        base=tip,
        start=start,
        merging=standing.head,
        clash=clash,
        line=f"{subject.label}: merge with {tip[:7]} goes to an implementer ({clash})",
    )
    await ctx.note(f"{key}/open", opened)
