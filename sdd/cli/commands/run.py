from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from sdd.cli import away
from sdd.cli.budget import budget_warning
from sdd.cli.intake import PlanFile, take_plan
from sdd.cli.options import dispatch_options, plan_argument
from sdd.cli.resuming import note_settings, require_checkout_as_left, with_earlier_checks
from sdd.cli.runs import current_repository, follow_rename, place_of_plan, plan_owner, renamed_run
from sdd.cli.session import drive_locally, equip, reported
from sdd.cli.settings import load_config
from sdd.cli.start import Start, some_of
from sdd.cli.terminal import warn
from sdd.domain.errors import UsageError
from sdd.domain.revision import is_another_plan
from sdd.domain.roles import RUN_ROLES
from sdd.domain.state import State
from sdd.effects.checkouts.rule_files import RuleFiles
from sdd.effects.config import Config
from sdd.effects.repository import Repository
from sdd.flows.run import run_plan
from sdd.store.places import Place
from sdd.store.run import OpenRun, Run, locked
from sdd.views import forecast


@click.command("run")
@plan_argument
@click.option("--jobs", "-j", metavar="N", type=int, help="Tasks at once.  [default: 1]")
@click.option("--base", metavar="REF", help="The commit to start from.  [default: HEAD]")
@click.option("--in-place", is_flag=True, help="Commit in this checkout, not on sdd/<plan>.")
@click.option("--redo", metavar="ID", multiple=True, help="Do a task again; repeatable.")
@click.option("--accept-plan", is_flag=True, help="Go on although started work was edited.")
@click.option("--dry-run", is_flag=True, help="Show tasks, models and checks; dispatch nothing.")
@click.option(
    "--engine", type=click.Choice(["local", "temporal"]), help="Where steps run.  [default: local]"
)
@click.option("--remote", metavar="NAME|URL", help="The git remote that Temporal's workers share.")
@click.option("--task-queue", metavar="NAME", help="The workers' queue.  [default: sdd]")
@click.option("--cancel", is_flag=True, help="Stop this plan's run on Temporal.")
@dispatch_options
def command(
    plan: Path,
    base: str | None,
    in_place: bool,
    redo: tuple[str, ...],
    accept_plan: bool,
    dry_run: bool,
    cancel: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Implement, check and review every task of PLAN, on the branch sdd/<plan>.

    The same command resumes a run that was stopped. Exit codes: 0 accepted, 1 not accepted,
    2 bad input, 3 paused, 130 interrupted.
    """
    repository = current_repository()
    place = place_of_plan(repository, plan, claim=False)
    if cancel:
        away.cancel(repository, place)
        return
    known, file = _run_and_plan(repository, place, plan)
    place, plan = known.place, file.path
    config = load_config(repository.root, flags)
    for id in redo:
        file.require_task(id)
    if place.ticket.exists() and not dry_run:
        revising = bool(redo) or accept_plan or in_place
        away.rejoin(
            repository, place, file, with_earlier_checks(config, known.state), as_json, revising
        )
        known = Run(place)
    outgrown: Place | None = None
    if known.state.finished and is_another_plan(known.state.outline, file.outline):
        outgrown = known.place
    fresh = outgrown is not None or not known.entries
    state = State() if fresh else known.state
    config = with_earlier_checks(config, state)
    if dry_run:
        if base:
            repository.resolve(base)
        if warning := budget_warning(repository, config):
            warn(warning)
        click.echo(forecast.render(state, file.outline, config, redo, as_json))
        return

    if config.engine == "temporal":
        here = in_place or (not fresh and known.state.started.in_place)
        drive = away.prepare(repository, config, here, fresh)
    else:
        drive = _prepare_locally(repository, config)
    repository.require_committer()
    start = None
    if fresh:
        start = Start.survey(repository, file, base, in_place, first=not outgrown)
        for problem in file.warnings:
            if problem.line:  # the ledger says it if a run has no checks from anywhere
                warn(f"{plan}: {problem}")
        if start.unseen:
            warn(f"the run will not see these uncommitted changes: {some_of(start.unseen)}")
    else:
        _require_same_start(repository, known.state, base, in_place)

    if fresh:
        place = place_of_plan(repository, plan, claim=True, after=outgrown)
    with locked(place, known) as run:
        if start:
            start.begin(run)
        elif place.owner != plan_owner(repository, plan):
            follow_rename(run, repository, plan)
        with reported(run, repository, config, as_json):
            take_plan(run, repository, file, accept_plan, redo)
            if not run.state.finished:
                if run.state.started.in_place and not fresh:
                    require_checkout_as_left(repository, run)
                note_settings(run, config)
                drive(run)


def _run_and_plan(repository: Repository, place: Place, plan: Path) -> tuple[Run, PlanFile]:
    """A plan that has gone is read from its run's record, and one that has moved is recognised."""
    known, root = Run(place), repository.root
    if known.state.outline.cards and not RuleFiles(root).users_version(plan).exists():
        warn(f"there is no {plan} any more; the run goes on from its own copy")
        return known, PlanFile.as_recorded(plan, known)
    file = PlanFile.read(plan, root, known.state.outline)
    if known.entries or not (renamed := renamed_run(repository, file.outline)):
        return known, file
    if RuleFiles(root).users_version(old := root / renamed.state.started.source).exists():
        plan = old  # an agent moved it, and may have edited it too
    return renamed, PlanFile.read(plan, root, renamed.state.outline)


def _prepare_locally(repository: Repository, config: Config) -> Callable[[OpenRun], None]:
    equipment = equip(config, RUN_ROLES, repository)
    flow = partial(run_plan, terms=config.terms)
    return lambda run: drive_locally(run, repository, equipment, flow)


def _require_same_start(
    repository: Repository, state: State, base: str | None, in_place: bool
) -> None:
    started = state.started
    if in_place and not started.in_place:
        raise UsageError(f"this run works on {started.branch}; drop --in-place to resume it")
    if base and repository.resolve(base) != started.base:
        warn(f"this run goes on from its own base, {started.base[:7]}, and not from {base}")
