from pathlib import Path
from typing import Any

import click

from sdd.app.runs.command import run_plans
from sdd.app.runs.run import RunRequest
from sdd.cli.options import FILE, command_with, json_option
from sdd.cli.output import exit_or_leave_going, print_json
from sdd.cli.terminal import Terminal
from sdd.config.flags import split
from sdd.views.dry_run import DryRun
from sdd.views.queue import QueueDryRun
from sdd.views.run_result import RunResult
from sdd.views.summary import RunList
from sdd.views.terminal.dry_run import as_text, dry_run_text


@command_with("run", RunRequest, run_plans, settings_of="run")
@click.argument("plans", metavar="PLAN...", type=FILE, nargs=-1, required=True)
@json_option
def command(plans: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Implement, check and review every task of PLAN, on the branch sdd/<plan>.

    The same command resumes a run that was stopped, and PLAN may then be the run's name. Several
    plans run one after another, under one budget.

    Exit codes: 0 accepted, 1 not accepted, 2 bad input, 3 paused, 130 interrupted.
    """
    each, how, settings = split(given, RunRequest, run_plans)
    terminal, is_queue = Terminal(**settings), len(plans) > 1
    ending = run_plans(terminal, RunRequest(plans[0], **each), plans if is_queue else None, **how)
    match ending:
        case DryRun() | QueueDryRun() if as_json:
            print_json(ending)
        case DryRun():
            click.echo(as_text(ending))
        case QueueDryRun():
            click.echo(dry_run_text(ending))
        case RunResult(state="complete" | "failed"):  # this and the next two: --cancel
            click.echo("The run had finished; `sdd status` shows how.")
        case RunResult():
            click.echo("The run has stopped. `sdd run` resumes it, on either engine.")
        case RunList():
            click.echo("The queue has stopped. `sdd run` resumes it, on either engine.")
        case _:
            exit_or_leave_going(terminal, ending, as_json, is_queue)
