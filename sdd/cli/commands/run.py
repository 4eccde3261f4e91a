from pathlib import Path
from typing import Any

import click

from sdd.app import run, temporal
from sdd.cli.options import (
    json_option,
    plan_argument,
    setting_options,
)
from sdd.cli.output import exit_with, print_json
from sdd.cli.terminal import Terminal
from sdd.views.dry_run import as_text


@click.command("run")
@plan_argument
@click.option("--base", metavar="REF", help="The commit to start from.  [default: HEAD]")
@click.option("--in-place", is_flag=True, help="Commit in this checkout, not on sdd/<plan>.")
@click.option("--redo", metavar="ID", multiple=True, help="Do a task again; repeatable.")
@click.option("--accept-plan", is_flag=True, help="Go on although started work was edited.")
@click.option("--dry-run", is_flag=True, help="Show tasks, models and checks; dispatch nothing.")
@click.option("--cancel", is_flag=True, help="Stop this plan's run on Temporal.")
@setting_options("run")
@json_option
def command(
    plan: Path,
    base: str | None,
    in_place: bool,
    redo: tuple[str, ...],
    accept_plan: bool,
    dry_run: bool,
    cancel: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Implement, check and review every task of PLAN, on the branch sdd/<plan>.

    The same command resumes a run that was stopped. Exit codes: 0 accepted, 1 not accepted,
    2 bad input, 3 paused, 130 interrupted.
    """
    terminal, request = (
        Terminal(**settings),
        run.RunRequest(plan, base, in_place, redo, accept_plan),
    )
    if cancel and temporal.cancel(terminal, plan).state.finished:
        click.echo("The run had finished; `sdd status` shows how.")
    elif cancel:
        click.echo("The run has stopped. `sdd run` resumes it, on either engine.")
    elif dry_run and as_json:
        print_json(run.dry_run(terminal, request))
    elif dry_run:
        click.echo(as_text(run.dry_run(terminal, request)))
    else:
        exit_with(run.start_or_resume(terminal, request), as_json)
