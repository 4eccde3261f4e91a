from pathlib import Path
from typing import Any

import click

from sdd.app.steering.messages import steer
from sdd.cli.options import command_with, json_option, plan_argument
from sdd.cli.output import print_receipt
from sdd.cli.terminal import Terminal


@command_with("steer", steer)
@plan_argument
@click.argument("text")
@json_option
def command(plan: Path, text: str, as_json: bool, **options: Any) -> None:
    """Give TEXT to the next implementers and reviewers of PLAN's run. It outranks the plan."""
    print_receipt(steer(Terminal(), plan, text, **options), as_json)
