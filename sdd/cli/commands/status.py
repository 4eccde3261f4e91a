from pathlib import Path

import click

from sdd.app.records.find import all_records, find_record
from sdd.cli.options import json_option, optional_plan_argument
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.views.summary import RunList, summary_of
from sdd.views.terminal import status


@click.command("status")
@optional_plan_argument
@json_option
def command(plan: Path | None, as_json: bool) -> None:
    """Show where PLAN's run stands, and what it has cost. Without PLAN, list the runs."""
    terminal = Terminal()
    if plan:
        run = summary_of(find_record(terminal.repository, plan, terminal.warn))
        print_json(run.result()) if as_json else click.echo(status.of_run(run))
    else:
        found = RunList.of(all_records(terminal.repository, warn=terminal.warn))
        print_json(found) if as_json else click.echo(status.of_runs(found.runs))
