"""One task of a plan, or one batch: from its brief to its place on the run branch."""

import asyncio

from sdd.domain.briefing import Briefing, Upstream
from sdd.domain.facts import Carried, Completed, Opened, Parked
from sdd.domain.graph import Unit
from sdd.domain.standing import Standing
from sdd.domain.state import State
from sdd.domain.steps import Site, WriteBrief
from sdd.domain.terms import Terms
from sdd.domain.text import one_line
from sdd.domain.tiers import highest
from sdd.flows.breaker import settle
from sdd.flows.checks import due_checks
from sdd.flows.context import Context
from sdd.flows.land import land
from sdd.flows.review import TaskPolicy
from sdd.flows.subject import Subject


async def run_task(
    ctx: Context, terms: Terms, unit: Unit, slot: int, landing: asyncio.Semaphore
) -> None:
    state, first = ctx.state, unit.cards[0]
    key = _subject_key(state, first.id)
    await ctx.note(f"{key}/open", _opening(state, terms, key, unit))
    outline = state.outline
    writing = WriteBrief(
        plan=outline.text, cards=tuple(unit.cards), constraints=outline.constraints
    )
    brief = await ctx.do(f"{key}/brief", writing)
    subject = Subject(
        opened=state.opened[key],
        label=f"Task {first.id}",
        briefing=_briefing(state, unit).but(brief=brief),
        ladder=terms.ladder,
        site=Site(slot=slot, setup=state.setup),
        checks=state.checks,
        prove_tests=terms.prove_tests,
        report_file=f"task-{first.id}-report.md",
        message=one_line(f"Task {', '.join(unit.ids)}: {first.title}", 72).rstrip(":"),
        uses=frozenset(unit.uses),
        checks_setup=bool(state.setup) and terms.flow_version > 1,
    )
    standing = await settle(ctx, subject, TaskPolicy())
    await land(ctx, subject, standing, landing)

    ruled = [r.finding.id for r in state.rulings if isinstance(r, Parked | Carried)]
    completed = Completed(
        tasks=unit.ids,
        subject=key,
        base=subject.opened.base,
        head=standing.head,
        parked=sum(id.startswith((f"{key}:", f"{key}/")) for id in ruled),
        decisions=standing.decisions,
    )
    await ctx.note(f"{key}/complete", completed)


def _subject_key(state: State, task: str) -> str:
    if task in state.underway:
        return state.underway[task].subject
    again = state.reopenings[task]
    return f"task-{task}~{again}" if again else f"task-{task}"


def _opening(state: State, terms: Terms, key: str, unit: Unit) -> Opened:
    guidance = [state.guidance.get(id) for id in unit.ids]
    tier = terms.ladder.allow(highest(*((g and g.tier) or "sonnet" for g in guidance)))
    carried = state.carried_findings()
    due = due_checks(state, unit.ids) | {finding.check for finding in carried}
    excused = tuple(check for check in state.red if check not in due)
    base, start = state.tip, Standing(head=state.tip, tier=tier, excused=excused)
    if imported := state.imported_rounds.get(unit.ids[0]):
        base = imported.base or base
        start = start.but(written=imported.base is not None, round=imported.round)

    reason = f": {guidance[0].reason}" if guidance[0] and guidance[0].reason else ""
    batch = f", batched with {', '.join(unit.ids[1:])}" if len(unit.ids) > 1 else ""
    return Opened(
        tasks=unit.ids,
        subject=key,
        base=base,
        start=start,
        carried=carried,
        line=f"Task {unit.ids[0]}: started at {base[:7]}{batch} ({tier}{reason})",
    )


def _briefing(state: State, unit: Unit) -> Briefing:
    guidance = [state.guidance[id] for id in unit.ids if id in state.guidance]
    cards = state.outline.by_id
    upstream = (
        Upstream(
            id=card.id,
            title=card.title,
            interfaces=card.interfaces,
            decisions=done.decisions if isinstance(done, Completed) else (),
        )
        for card in sorted((cards[id] for id in unit.uses if id in cards), key=lambda c: c.line)
        for done in [state.completed.get(card.id)]
    )
    return Briefing(
        plan=state.outline.text,
        background=state.outline.background,
        fits=" ".join(g.fits for g in guidance).strip(),
        answers="\n".join(g.answers for g in guidance).strip(),
        upstream=tuple(task for task in upstream if task.interfaces or task.decisions),
    )
