from pathlib import Path

import click

from sdd.app.steering.messages import pause
from sdd.cli.options import json_option, plan_argument
from sdd.cli.output import print_receipt
from sdd.cli.terminal import Terminal


@click.command("pause")
@plan_argument
@json_option
def command(plan: Path, as_json: bool) -> None:
    """Have PLAN's run stop after the tasks in progress. `sdd run` then resumes it."""
    print_receipt(pause(Terminal(), plan), as_json)
