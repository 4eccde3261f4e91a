import json
from pathlib import Path

import click

from sdd.cli.options import json_option, optional_plan_argument
from sdd.cli.records import all_records, find_record
from sdd.cli.runs import current_repository
from sdd.views import status, summary


@click.command("status")
@optional_plan_argument
@json_option
def command(plan: Path | None, as_json: bool) -> None:
    """Show where PLAN's run stands, and what it has cost. Without PLAN, list the runs."""
    repository = current_repository()
    if plan:
        run = find_record(repository, plan)
        click.echo(json.dumps(summary.as_json(run)) if as_json else status.of_run(run))
        return
    runs = all_records(repository)
    if as_json:
        click.echo(json.dumps({"runs": [summary.as_json(run) for run in runs]}))
    else:
        click.echo(status.of_runs(runs))
