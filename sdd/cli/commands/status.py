from pathlib import Path

import click

from sdd.app.records.find import all_records, find_record
from sdd.cli.options import (
    json_option,
    optional_plan_argument,
)
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.views import status
from sdd.views.run_result import RunList, result_of


@click.command("status")
@optional_plan_argument
@json_option
def command(plan: Path | None, as_json: bool) -> None:
    """Show where PLAN's run stands, and what it has cost. Without PLAN, list the runs."""
    terminal = Terminal()
    if plan:
        run = find_record(terminal.repository, plan, terminal.warn)
        print_json(result_of(run)) if as_json else click.echo(status.of_run(run))
    else:
        runs = all_records(terminal.repository, warn=terminal.warn)
        print_json(RunList.of(runs)) if as_json else click.echo(status.of_runs(runs))
