"""Which checks a run has, and which of their failures count."""

from collections.abc import Collection

from sdd.domain.facts import Baseline, ChecksChosen, Finished
from sdd.domain.findings import Finding, failing
from sdd.domain.frozen import Commit, digest
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import CheckoutSlot, RunChecks
from sdd.flows.context import Context, notice
from sdd.flows.work_item import WorkItem


async def adopt_checks(
    ctx: Context,
    commit: Commit,
    checks: tuple[str, ...],
    setup: tuple[str, ...],
    declared: bool,
    options: RunOptions = RunOptions(),  # noqa: B008
    required: Collection[str] = (),
    again: Collection[str] = (),
) -> None:
    """Makes these the run's checks, and finds out how the new ones stand before any work.

    Those that are `required` are never excused. Those in `again` are run although they are known.
    """
    state = ctx.state
    new_setup = setup != state.setup  # it may be all that a failing check lacked
    unseen = tuple(c for c in checks if new_setup or c in again or c not in state.baseline)
    if unseen or new_setup:
        key = Key(f"baseline-{digest(unseen, setup)}" + "-again" * bool(again))
        may_get_setup = state.started.workflow == "run" and not (setup or state.preflight)
        step = RunChecks(
            commit=commit,
            commands=unseen,
            site=CheckoutSlot(setup=setup),
            needs_setup=declared,
            exact=True,
            baseline="provisional" if may_get_setup else "final",
            users_pass=options.users_pass,
        )
        checked = await ctx.do(key, step)
        await notice(ctx, key, "Baseline", (), checked.notices)
        red = failing(checked.runs)
        broken = await _broken_by_the_run(ctx, key, step, red) if options.flow_version > 1 else ()
        never_excused = {*required, *state.started.required, *broken}
        baseline = Baseline(
            commit=commit,
            runs=checked.runs,
            required=tuple(check for check in red if check in never_excused),
            doubted=checked.doubted,
        )
        await ctx.note(key, baseline)
    if (checks, setup) == (state.checks, state.setup):
        return
    key = Key(f"checks-{state.check_choices}")
    dropped = [f"the user dropped the check `{c}`" for c in state.checks if c not in checks]
    await notice(ctx, key, "Note", (), dropped)
    await ctx.note(key, ChecksChosen(checks=checks, setup=setup))


async def _broken_by_the_run(
    ctx: Context, key: Key, step: RunChecks, red: tuple[str, ...]
) -> tuple[str, ...]:
    """Of the checks that fail as they join a run, those that passed before its work."""
    state = ctx.state
    base = state.draft.snapshot if state.draft else state.started.base
    if not (red and base) or step.commit == base:
        return ()
    earlier = RunChecks(commit=base, commands=red, site=step.site, exact=True)
    return tuple(r.command for r in (await ctx.do(key / "base", earlier)).runs if r.passed)


def require_green(finished: Finished, state: State) -> Finished:
    """The ending under --require-green, where a check that never passed is an open finding."""
    findings = tuple(
        Finding(
            id=f"require-green:check-{digest(check)[:4]}",
            severity="critical",
            text=f"The check `{check}` never passed, and --require-green is set.",
            source="check",
            check=check,
        )
        for check in state.never_passed()
    )
    if not (finished.accepted and findings):
        return finished
    headline = finished.headline and "Verdict: not accepted."
    return finished.replace(accepted=False, open=findings, headline=headline)


async def check(ctx: Context, key: Key, work: WorkItem, loop: LoopState) -> LoopState:
    if not (work.checks or work.checks_setup):
        return loop.replace(checks=())
    step = RunChecks(
        commit=loop.head,
        commands=work.checks,
        site=work.slot,
        task=work.task,
        exact=not work.tasks,  # this result may be the run's last
    )
    checked = await ctx.do(key / "checks", step)
    await notice(ctx, work.key, work.label, work.tasks, checked.notices)
    # A check that joined the run in mid-task may have been failing all along.
    known = {run.command for run in loop.checks}
    joined = [c for c in ctx.state.never_green if loop.checks and c not in known]
    excusable = {*loop.excused, *joined}
    excused = tuple(r.command for r in checked.runs if not r.passed and r.command in excusable)
    return loop.replace(checks=checked.runs, excused=excused)


def mechanical_findings(state: State, work: WorkItem, loop: LoopState) -> tuple[Finding, ...]:
    """What is wrong whatever a judge says: failing checks, and work that could not be committed."""
    waived = {*loop.excused, *deferred_checks(state, work.tasks)}
    findings = [
        Finding(
            id=work.key.finding_id(f"check-{digest(run.command)[:4]}"),
            severity="critical",
            text=f"The check `{run.command}` {run.outcome}.",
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


def deferred_checks(state: State, tasks: tuple[str, ...]) -> set[str]:
    """Checks that a ruling lets these tasks break, because a task still to come mends them."""
    return {
        step.check
        for ruling in state.rulings
        if (step := ruling.red_step) and step.task in tasks and step.until not in tasks
        if step.until in state.outline.by_id and step.until not in state.completed
    }


def due_checks(state: State, tasks: tuple[str, ...]) -> set[str]:
    steps = (ruling.red_step for ruling in state.rulings)
    return {step.check for step in steps if step and step.until in tasks}
