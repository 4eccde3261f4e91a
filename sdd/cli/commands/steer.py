from pathlib import Path

import click

from sdd.app.steering.messages import steer
from sdd.cli.options import json_option, plan_argument
from sdd.cli.output import print_receipt
from sdd.cli.terminal import Terminal


@click.command("steer")
@plan_argument
@click.argument("text")
@click.option("--task", metavar="ID", help="Only for this task.  [default: the whole run]")
@json_option
def command(plan: Path, text: str, task: str | None, as_json: bool) -> None:
    """Give TEXT to the next implementers and reviewers of PLAN's run. It outranks the plan."""
    print_receipt(steer(Terminal(), plan, text, task), as_json)
