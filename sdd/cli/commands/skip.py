from pathlib import Path

import click

from sdd.app.steering.messages import skip
from sdd.cli.options import json_option, plan_argument
from sdd.cli.output import print_receipt
from sdd.cli.terminal import Terminal


@click.command("skip")
@plan_argument
@click.argument("task", metavar="ID")
@click.argument("reason", required=False)
@json_option
def command(plan: Path, task: str, reason: str | None, as_json: bool) -> None:
    """Leave a task out of PLAN's run, and drop any unfinished work on it."""
    print_receipt(skip(Terminal(), plan, task, reason), as_json)
