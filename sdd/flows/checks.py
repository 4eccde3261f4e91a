"""Which checks a run has, and which of their failures count."""

from collections.abc import Collection

from sdd.domain.facts import Baseline, ChecksChosen
from sdd.domain.findings import Finding, failing
from sdd.domain.frozen import Commit, digest
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import CheckoutSlot, Dispatch, RunChecks
from sdd.flows.context import Context, notice
from sdd.flows.evidence import old_tests_step, proof_step
from sdd.flows.work_item import WorkItem


async def adopt_checks(
    ctx: Context,
    commit: Commit,
    checks: tuple[str, ...],
    setup: tuple[str, ...],
    declared: bool,
    options: RunOptions,
    required: Collection[str] = (),
    again: Collection[str] = (),
    proposed: tuple[str, ...] = (),
) -> None:
    """Sets the run's checks, and runs the new ones on `commit` to get their baseline.

    Checks in `required` are never excused. Checks in `again` run even if they have a baseline.
    """
    state = ctx.state
    new_setup = setup != state.checks.setup  # a new setup may fix a failing check
    unseen = tuple(c for c in checks if new_setup or c in again or c not in state.checks.baseline)
    if unseen or new_setup:
        key = Key(f"baseline-{digest(unseen, setup)}{'-again' if again else ''}")
        may_get_setup = state.started.kind.has_tasks and not (setup or state.tasks.preflight)
        step = RunChecks(
            commit=commit,
            commands=unseen,
            slot=CheckoutSlot(setup=setup, services=state.checks.services),
            needs_setup=declared,
            exact=True,
            baseline="provisional" if may_get_setup else "final",
            users_pass=options.users_pass,
        )
        checked = await ctx.do(key, step)
        await notice(ctx, key, "Baseline", (), checked.notices)
        red = failing(checked.runs)
        broken = await _broken_by_the_run(ctx, key, step, red)
        never_excused = {*required, *broken}
        baseline = Baseline(
            commit=commit,
            runs=checked.runs,
            required=tuple(check for check in red if check in never_excused),
            doubted=checked.doubted,
            # A proposed one that fails is dropped.
            require_green=options.require_green and not proposed,
        )
        await ctx.note(key, baseline)
    if (checks, setup) == (state.checks.commands, state.checks.setup):
        return
    key = Key(f"checks-{state.checks.choices}")
    gone = (c for c in state.checks.commands if c not in (*checks, *state.checks.proposed))
    dropped = [f"the user dropped the check `{check}`" for check in gone]
    await notice(ctx, key, "Note", (), dropped)
    await ctx.note(key, ChecksChosen(checks=checks, setup=setup, proposed=proposed))


async def _broken_by_the_run(
    ctx: Context, key: Key, step: RunChecks, red: tuple[str, ...]
) -> tuple[str, ...]:
    """Returns the newly added checks that fail now but passed before the run's work."""
    state = ctx.state
    base = state.draft.snapshot if state.draft else state.started.base
    if not (red and base) or step.commit == base:
        return ()
    earlier = RunChecks(commit=base, commands=red, slot=step.slot, exact=True, may_fail=red)
    return tuple(r.command for r in (await ctx.do(key / "base", earlier)).runs if r.passed)


async def check(
    ctx: Context, key: Key, work: WorkItem, loop: LoopState, judge: Dispatch | None = None
) -> LoopState:
    """The evidence for `judge`, who comes next, may be gathered at the same time."""
    if not (work.checks or work.slot.setup):
        return loop.replace(checks=())
    step = RunChecks(
        commit=loop.head,
        commands=work.checks,
        slot=work.slot,
        task=work.task,
        exact=_may_be_the_result(ctx.state, work, loop),
        may_fail=tuple(sorted({*loop.excused, *deferred_checks(ctx.state, work.tasks)})),
    )
    if judge and judge.since and judge.since != loop.head:
        step = _with_upcoming(ctx.state, step, work, loop, judge.since)
    checked = await ctx.do(key / "checks", step)
    await work.notice(ctx, work.key, checked.notices)
    # A check that was added during this task may have been failing all along.
    known = {run.command for run in loop.checks}
    joined = [c for c in ctx.state.checks.never_green if loop.checks and c not in known]
    excusable = {*loop.excused, *joined}
    excused = tuple(r.command for r in checked.runs if not r.passed and r.command in excusable)
    return loop.replace(checks=checked.runs, excused=excused)


def _may_be_the_result(state: State, work: WorkItem, loop: LoopState) -> bool:
    """If so, the checks run as in a fresh clone, and the verdict need not run them again."""
    if not work.tasks:
        return True
    return loop.round == 0 and any(task.id in work.tasks for task in state.tasks.pending()[-1:])


def _with_upcoming(
    state: State, step: RunChecks, work: WorkItem, loop: LoopState, since: Commit
) -> RunChecks:
    """Adds the steps that follow if every check passes."""
    earlier = loop.checks or state.checks.baseline.values()
    hoped_for = loop.replace(checks=tuple(run.replace(code=0) for run in earlier))
    whole = state.base if work.tasks else work.opened.base
    bases = dict.fromkeys((since, whole) if step.exact else (since,))
    return step.replace(
        upcoming_old_tests=tuple(old_tests_step(work, hoped_for, base) for base in bases),
        upcoming_proof=proof_step(work, hoped_for, since) if work.prove_tests else None,
    )


def mechanical_findings(state: State, work: WorkItem, loop: LoopState) -> tuple[Finding, ...]:
    """Findings that need no judge: failing checks, and work that could not be committed."""
    waived = {*deferred_checks(state, work.tasks), *(() if work.must_be_green else loop.excused)}
    findings = [
        Finding(
            id=work.key.finding_id(f"check-{digest(run.command)[:4]}"),
            severity="critical",
            text=f"The check `{run.command}` {run.outcome}"
            + (", as it did before this work." if run.command in loop.excused else "."),
            source="check",
            check=run.command,
        )
        for run in loop.checks
        if not run.passed and run.command not in waived
    ]
    if loop.leftover:
        hint = "If it was the message that was refused, give another in `commit_message`."
        text = f"The work could not be committed. {loop.rejection} {hint}"
        findings.append(
            Finding(
                id=work.key.finding_id("commit"), severity="critical", text=text, source="commit"
            )
        )
    return tuple(findings)


def is_worth_a_round(state: State, work: WorkItem, loop: LoopState) -> bool:
    """A check that failed before the work gets one retry, and more while its failure changes."""
    old = [finding for finding in loop.open if finding.check in loop.excused]
    if len(old) < len(loop.open) or not old:
        return bool(loop.open)
    if not work.must_be_green:  # the user has allowed them since the last pass
        return False
    previous = (run for judged in state.work.passes[work.key][-2:-1] for run in judged.loop.checks)
    seen = {(run.command, run.signature) for run in (*state.checks.baseline.values(), *previous)}
    failures = {(run.command, run.signature) for run in loop.checks if not run.passed}
    return loop.round == 0 or not failures <= seen


def deferred_checks(state: State, tasks: tuple[str, ...]) -> set[str]:
    """Checks that a ruling lets these tasks break, because a later task will fix them."""
    steps = (ruling.red_step for ruling in state.rulings.in_force().values())
    return {
        step.check
        for step in steps
        if step and step.task in tasks and step.until not in tasks
        if step.until in state.plan.by_id and step.until not in state.tasks.completed
        if not state.user.skip_of(state.plan.by_id[step.until])
    }


def due_checks(state: State, tasks: tuple[str, ...]) -> set[str]:
    steps = (ruling.red_step for ruling in state.rulings.all)
    return {step.check for step in steps if step and step.until in tasks}
