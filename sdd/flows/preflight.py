"""One careful read of the plan before any work, and the checks that the run will use."""

from collections.abc import Iterator

from sdd.domain.briefing import Briefing, Item
from sdd.domain.facts import AS_WRITTEN, Preflown, Ruling
from sdd.domain.outline import Card
from sdd.domain.results import PreflightResult
from sdd.domain.state import State
from sdd.domain.steps import Dispatch, Site
from sdd.domain.terms import Terms
from sdd.flows.checks import adopt_checks
from sdd.flows.context import Context, ask_person, consult, notice

LABEL = "Pre-flight"


async def prepare(ctx: Context, terms: Terms) -> None:
    state = ctx.state
    checks = tuple(dict.fromkeys(terms.checks + state.outline.checks)) or state.checks
    await adopt_checks(ctx, state.tip, checks, terms.setup or state.setup, bool(terms.setup), terms)

    result = state.preflight or await _read_plan(ctx, terms)
    # A proposal stands only where the user has declared nothing.
    checks, setup = checks or result.checks, state.setup or result.setup
    if not state.opened:
        await ctx.note("preflight", Preflown(result=result))
        for name, ruling in _rulings(state, result, checks, setup):
            await ctx.note(f"preflight/{name}", ruling)
        await adopt_checks(ctx, state.tip, checks, setup, False, terms, again=state.doubted)
        if not checks:
            await notice(ctx, "preflight", LABEL, (), ["no checks; only reviews gate this run"])


async def _read_plan(ctx: Context, terms: Terms) -> PreflightResult:
    state = ctx.state
    briefing = Briefing(
        brief=state.outline.text,
        background=state.outline.background,
        outline=tuple(Item(id=card.id, text=_summary(card)) for card in state.pending()),
        commands=state.checks,
        setup=state.setup,
        checks=tuple(state.baseline.values()),
        rulings=state.decided(()),
    )
    dispatch = Dispatch(
        role="preflight",
        tier=terms.ladder.allow("opus"),
        model=terms.ladder.model,
        site=Site(setup=state.setup),
        commit=state.tip,
        briefing=briefing,
    )
    key = "preflight/read"
    while (result := (await consult(ctx, key, dispatch, LABEL)).read(PreflightResult)).stop:
        await ask_person(ctx, key, LABEL, (), result.stop)
        key, dispatch = f"{key}/answered", dispatch.telling(rulings=state.decided(()))
    return result


def _summary(card: Card) -> str:
    needs = (
        "" if card.depends_on is None else f"; depends on {', '.join(card.depends_on) or 'none'}"
    )
    return f"{card.title} (line {card.line}{needs})"


def _rulings(
    state: State, result: PreflightResult, checks: tuple[str, ...], setup: tuple[str, ...]
) -> Iterator[tuple[str, Ruling]]:
    for number, found in enumerate(result.findings, 1):
        ruling = Ruling(
            affects=tuple(id for id in found.tasks if id in state.outline.by_id),
            what=found.ruling or AS_WRITTEN,
            why=found.why or found.text,
            cost_if_wrong=found.cost_if_wrong,
            about=found.text,
        )
        yield f"finding-{number}", ruling
    if checks != state.checks:
        what = f"check every commit with `{'`, `'.join(checks)}`"
        cost = "defects that other checks would catch go unnoticed"
        yield "checks", Ruling(what=what, why="no checks were declared", cost_if_wrong=cost)
    if setup != state.setup:
        what = f"prepare each worktree with `{'`, `'.join(setup)}`"
        cost = "checks fail for want of a dependency"
        yield "setup", Ruling(what=what, why="no setup was declared", cost_if_wrong=cost)
    for number, step in enumerate(result.red_steps, 1):
        ruling = Ruling(
            tasks=(step.task, step.until),
            what=f"`{step.check}` may fail from task {step.task} until task {step.until}",
            why="the plan orders failing tests before their code",
            cost_if_wrong=f"other breakage of that check stays hidden until task {step.until}",
            red_step=step,
        )
        yield f"red-step-{number}", ruling
