import json
from pathlib import Path

import click

from sdd.cli.options import json_option, optional_plan_argument
from sdd.cli.runs import current_repository, find_run
from sdd.domain.errors import UsageError
from sdd.store.run import Run
from sdd.views import status, summary


@click.command("status")
@optional_plan_argument
@json_option
def command(plan: Path | None, as_json: bool) -> None:
    """Show where PLAN's run stands, and what it has cost. Without PLAN, list the runs."""
    repository = current_repository()
    if plan:
        run = find_run(repository, plan)
        click.echo(json.dumps(summary.as_json(run)) if as_json else status.of_run(run))
        return
    runs = []
    for place in repository.places.all():
        try:
            runs.append(Run(place))
        except UsageError as error:  # one damaged journal must not hide the other runs
            click.echo(f"sdd: {error}", err=True)
    runs = [run for run in runs if run.entries]
    if as_json:
        click.echo(json.dumps({"runs": [summary.as_json(run) for run in runs]}))
    else:
        click.echo(status.of_runs(runs))
