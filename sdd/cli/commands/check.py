"""`sdd check`: list a plan's tasks and lint it."""

from pathlib import Path

import click
from rich.console import Console

from sdd.app.inputs import require_runnable
from sdd.app.inspect.check import check_plan
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.views.plan import summary_of
from sdd.views.terminal import plan as view


@click.command("check")
@click.argument("path", metavar="PLAN", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
def command(path: Path, as_json: bool) -> None:
    """List a plan's tasks and lint it. Needs no model and no repository.

    Exits 0 if the plan can be run, with warnings or not, and 2 if it cannot.
    """
    plan = check_plan(Terminal(), path)
    summary = summary_of(plan)
    if as_json:
        print_json(summary)
    elif plan.tasks:
        console = Console()
        console.print(view.heading(summary, path.name), view.task_table(summary))
        if plan.sections:
            console.print(view.section_table(summary))
        console.print(view.notes(summary), soft_wrap=True)
    require_runnable(path, plan)
