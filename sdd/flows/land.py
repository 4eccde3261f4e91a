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
    built_on = subject.opened.start.head
    while subject.key not in state.landed:
        key = f"{subject.key}/merge-{(attempt := attempt + 1)}"
        if key not in state.opened:
            async with turn:
                if state.tip == built_on:
                    await note_landing(ctx, subject, standing)
                else:
                    await _merge(ctx, key, subject, standing)
        if key in state.opened:  # others may land meanwhile, so the result is merged in turn
            resolution = replace(subject, opened=state.opened[key], prove_tests=False)
            standing = await settle(ctx, resolution, TaskPolicy(prefix="merge "))
            built_on = resolution.opened.base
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


async def _merge(ctx: Context, key: str, subject: Subject, standing: Standing) -> None:
    """Notes either a landing or, under `key`, the opening of a resolution."""
    tip = ctx.state.tip
    excused = tuple(dict.fromkeys(ctx.state.red + failing(standing.checks)))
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
        clash = f"the merge breaks `{'`, `'.join(broken)}`, which each side passes alone"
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
