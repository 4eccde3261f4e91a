"""Pre-flight: reviews the plan before any work, and chooses the run's checks."""

from collections.abc import Iterator

from sdd.domain.briefing import Briefing, Item
from sdd.domain.decisions import decided
from sdd.domain.facts import AS_WRITTEN, PreflightDone, Ruling
from sdd.domain.keys import Key
from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.results import PreflightResult
from sdd.domain.roles import ROLES
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import CheckoutSlot, Dispatch
from sdd.flows.checks import adopt_checks
from sdd.flows.context import Context, ask_person, dispatch_agent, notice
from sdd.flows.reading import guess_to_confirm, take_reading
from sdd.flows.requirements import as_items, basis_of, list_once, list_requirements
from sdd.flows.services import adopt_services

LABEL = "Pre-flight"
_HOPELESS = (
    "`{}` fails already, and no task will make it pass, so the run could not be accepted. Correct "
    "the check, add a task that mends it, or allow it with --no-require-green, and run this again. "
    "To go on all the same, answer."
)


def declared_checks(state: State, options: RunOptions) -> tuple[str, ...]:
    """The checks in the settings and the plan or, if there are none, the run's current checks."""
    return tuple(dict.fromkeys(options.checks + state.plan.checks)) or state.checks.commands


async def prepare(ctx: Context, options: RunOptions) -> None:
    state = ctx.state
    checks = declared_checks(state, options)
    await adopt_checks(
        ctx, state.tip, checks, options.setup or state.checks.setup, bool(options.setup), options
    )

    result = state.tasks.preflight
    if not result or state.tasks.awaits_reading:
        answer = await _read_plan(ctx, options)
        await take_reading(ctx, answer.reading)
        result = result or answer  # of a later answer, only the reading is used
    if state.work.opened:
        return
    await ctx.note(Key("preflight"), PreflightDone(result=result))
    await list_once(ctx, result.requirements, result.tasks)
    for name, ruling in _rulings(state, result):
        await ctx.note(Key(f"preflight/{name}"), ruling)
    await _adopt_proposals(ctx, options, result)
    await adopt_services(ctx, options, result, LABEL)
    if not state.checks.commands:
        await notice(ctx, Key("preflight"), LABEL, (), ["no checks; only reviews gate this run"])
    hopeless = [check for check in state.checks.never_passed() if check in state.checks.stays_red]
    if hopeless and options.require_green and not state.work.open_requests():
        await ask_person(ctx, Key("preflight"), LABEL, (), _HOPELESS.format("`, `".join(hopeless)))


async def _adopt_proposals(ctx: Context, options: RunOptions, result: PreflightResult) -> None:
    """Pre-flight's checks and setup are used where the user has declared none, if they pass."""
    known = ctx.state.checks

    def untried(commands: tuple[str, ...]) -> tuple[str, ...]:
        return () if set(commands) & set(known.proposed) else commands

    checks, setup = known.commands or untried(result.checks), known.setup or untried(result.setup)
    new = tuple(c for c in checks + setup if c not in known.commands + known.setup)
    await adopt_checks(
        ctx, ctx.state.tip, checks, setup, False, options, again=known.doubted, proposed=new
    )
    if failing := [command for command in known.never_passed() if command in known.proposed]:
        said = (
            f"it proposed `{command}`, which fails now, so it is not used" for command in failing
        )
        await notice(ctx, Key("preflight"), LABEL, (), said)
        checks = tuple(check for check in checks if check not in failing)
        setup = setup if set(setup).isdisjoint(failing) else ()
        await adopt_checks(ctx, ctx.state.tip, checks, setup, False, options)


async def _read_plan(ctx: Context, options: RunOptions) -> PreflightResult:
    state = ctx.state
    briefing = Briefing(
        brief=state.plan.text,
        background=state.plan.background,
        outline=tuple(Item(id=task.id, text=_summary(task)) for task in state.tasks.pending()),
        guess=guess_to_confirm(state),
        commands=state.checks.commands,
        setup=state.checks.setup,
        checks=tuple(state.checks.baseline.values()),
        rulings=decided(state),
        earlier_runs=state.earlier_runs,
    )
    is_first = not (state.tasks.preflight or state.tasks.reading_overruled)
    key = Key("preflight") / ("read" if is_first else f"reread-{state.tasks.readings}")
    dispatch = _dispatch(state, options, briefing)
    while (result := (await dispatch_agent(ctx, key, dispatch, LABEL)).read(PreflightResult)).stop:
        await ask_person(ctx, key, LABEL, (), result.stop)
        key, dispatch = key / "answered", dispatch.with_briefing(rulings=decided(state))
    return result


async def revise_requirements(ctx: Context, options: RunOptions) -> None:
    state = ctx.state
    briefing = Briefing(
        brief=state.plan.text,
        background=state.plan.background,
        requirements=as_items(state.requirements.table()),
        rulings=decided(state),
        revises=True,
    )
    # The user may say more while this runs, and the list is true only for what they had said.
    basis = basis_of(state)
    key = Key("preflight") / f"revise-{basis}"
    reply = await dispatch_agent(ctx, key, _dispatch(state, options, briefing), LABEL)
    await list_requirements(ctx, reply.read(PreflightResult).requirements, basis)


def _dispatch(state: State, options: RunOptions, briefing: Briefing) -> Dispatch:
    return Dispatch(
        role="preflight",
        tier=options.limits.allow(ROLES["preflight"].tier),
        model=options.limits.model,
        slot=CheckoutSlot(setup=state.checks.setup, services=state.checks.services),
        commit=state.tip,
        briefing=briefing,
    )


def _summary(task: PlannedTask) -> str:
    needs = (
        "" if task.depends_on is None else f"; depends on {', '.join(task.depends_on) or 'none'}"
    )
    person = "; no agent gets it, as the owner does it" if task.for_person else ""
    return f"{task.title} (line {task.line}{needs}{person})"


def _rulings(state: State, result: PreflightResult) -> Iterator[tuple[str, Ruling]]:
    for number, found in enumerate(result.findings, 1):
        ruling = Ruling(
            affects=tuple(id for id in found.tasks if id in state.plan.by_id),
            what=found.ruling or AS_WRITTEN,
            why=found.why or found.text,
            cost_if_wrong=found.cost_if_wrong,
            about=found.text,
        )
        yield f"finding-{number}", ruling
    for task in result.tasks:
        if task.answers.strip() and task.id in state.plan.by_id:
            ruling = Ruling(
                tasks=(task.id,),
                what=task.answers.strip(),
                why=task.why or "the implementer would otherwise have had to guess",
                cost_if_wrong=task.cost_if_wrong or f"task {task.id} is built on a wrong reading",
                about=task.question or f"what the plan leaves open in task {task.id}",
            )
            yield f"answers-{task.id}", ruling
    for number, step in enumerate(result.red_steps, 1):
        ruling = Ruling(
            tasks=(step.task, step.until),
            what=f"`{step.check}` may fail from task {step.task} until task {step.until}",
            why="the plan orders failing tests before their code",
            cost_if_wrong=f"other breakage of that check stays hidden until task {step.until}",
            question=f"when `{step.check}` has to pass",
            red_step=step,
        )
        yield f"red-step-{number}", ruling
