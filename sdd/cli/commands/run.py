from functools import partial
from pathlib import Path
from typing import Any

import click

from sdd.app.runs import queue, run, temporal
from sdd.cli.options import FILE
from sdd.cli.output import print_json, run_and_exit
from sdd.cli.run_options import run_options, terminal_and_request
from sdd.cli.terminal import Terminal
from sdd.views.dry_run import as_text
from sdd.views.queue import dry_run_text


@click.command("run")
@click.argument("plans", metavar="PLAN...", type=FILE, nargs=-1, required=True)
@click.option("--base", metavar="REF", help="The commit to start from.  [default: HEAD]")
@click.option("--in-place", is_flag=True, help="Commit in this checkout, not on sdd/<plan>.")
@click.option("--dry-run", is_flag=True, help="Show tasks, models and checks; dispatch nothing.")
@click.option("--cancel", is_flag=True, help="Stop this plan's run on Temporal.")
@click.option("--stack", is_flag=True, help="Start each plan from the head of the one before.")
@run_options
def command(
    plans: tuple[Path, ...],
    dry_run: bool,
    cancel: bool,
    stack: bool,
    detach: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Implement, check and review every task of PLAN, on the branch sdd/<plan>.

    Several plans run one after another, under one budget.

    The same command resumes a run that was stopped. Exit codes: 0 accepted, 1 not accepted,
    2 bad input, 3 paused, 130 interrupted.
    """
    terminal, request = terminal_and_request(plan := plans[0], options)
    if detach and (dry_run or cancel):
        raise click.UsageError("--dry-run and --cancel leave nothing going; drop --detach")
    if len(plans) > 1:
        several = queue.QueueRequest(plans, stack, request)
        _run_several(terminal, several, dry_run, cancel, detach, as_json)
    elif cancel and temporal.cancel(terminal, plan).state.finished:
        click.echo("The run had finished; `sdd status` shows how.")
    elif cancel:
        click.echo("The run has stopped. `sdd run` resumes it, on either engine.")
    elif dry_run and as_json:
        print_json(run.dry_run(terminal, request))
    elif dry_run:
        click.echo(as_text(run.dry_run(terminal, request)))
    else:
        run_and_exit(terminal, partial(run.start_or_resume, request=request), detach, as_json)


def _run_several(
    terminal: Terminal,
    request: queue.QueueRequest,
    dry_run: bool,
    cancel: bool,
    detach: bool,
    as_json: bool,
) -> None:
    if cancel:
        queue.cancel_queue(terminal, request)
        click.echo("The queue has stopped. `sdd run` resumes it, on either engine.")
    elif dry_run:
        result = queue.dry_run_queue(terminal, request)
        print_json(result) if as_json else click.echo(dry_run_text(result))
    else:
        work = partial(queue.run_queue, request=request)
        run_and_exit(terminal, work, detach, as_json, is_queue=True)
