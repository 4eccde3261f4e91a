"""Which checks a run has, and which of their failures count."""

from sdd.domain.facts import Baseline, ChecksChosen
from sdd.domain.findings import Finding
from sdd.domain.model import Commit, digest
from sdd.domain.standing import Standing
from sdd.domain.state import State
from sdd.domain.steps import RunChecks, Site
from sdd.flows.context import Context, notice
from sdd.flows.subject import Subject


async def adopt_checks(
    ctx: Context, commit: Commit, checks: tuple[str, ...], setup: tuple[str, ...], declared: bool
) -> None:
    """Makes these the run's checks, and finds out how the new ones stand before any work."""
    state = ctx.state
    if (checks, setup) == (state.checks, state.setup):
        return
    new_setup = setup != state.setup  # it may be all that a failing check lacked
    unseen = tuple(check for check in checks if new_setup or check not in state.baseline)
    if unseen or new_setup:
        key = f"baseline-{digest(unseen, setup)}"
        step = RunChecks(
            commit=commit, commands=unseen, site=Site(setup=setup), needs_setup=declared
        )
        checked = await ctx.do(key, step)
        await notice(ctx, key, "Baseline", (), checked.notices)
        await ctx.note(key, Baseline(commit=commit, runs=checked.runs))
    key = f"checks-{state.check_choices}"
    dropped = [f"the user dropped the check `{c}`" for c in state.checks if c not in checks]
    await notice(ctx, key, "Note", (), dropped)
    await ctx.note(key, ChecksChosen(checks=checks, setup=setup))


async def check(ctx: Context, key: str, subject: Subject, standing: Standing) -> Standing:
    if not subject.checks:
        return standing.but(checks=())
    step = RunChecks(
        commit=standing.head, commands=subject.checks, site=subject.site, task=subject.task
    )
    checked = await ctx.do(f"{key}/checks", step)
    await notice(ctx, subject.key, subject.label, subject.tasks, checked.notices)
    # A check that joined the run in mid-task may have been failing all along.
    known = {run.command for run in standing.checks}
    joined = [c for c in ctx.state.never_green if standing.checks and c not in known]
    excusable = {*standing.excused, *joined}
    excused = tuple(r.command for r in checked.runs if not r.passed and r.command in excusable)
    return standing.but(checks=checked.runs, excused=excused)


def mechanical_findings(state: State, subject: Subject, standing: Standing) -> tuple[Finding, ...]:
    """What is wrong whatever a judge says: failing checks, and work that could not be committed."""
    waived = {*standing.excused, *deferred_checks(state, subject.tasks)}
    findings = [
        Finding(
            id=f"{subject.key}:check-{digest(run.command)[:4]}",
            severity="critical",
            text=f"The check `{run.command}` {run.outcome}.",
            source="check",
            check=run.command,
        )
        for run in standing.checks
        if not run.passed and run.command not in waived
    ]
    if standing.leftover:
        hint = "If it was the message that was refused, give another in `commit_message`."
        text = f"The work could not be committed. {standing.rejection} {hint}"
        findings.append(
            Finding(id=f"{subject.key}:commit", severity="critical", text=text, source="commit")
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
