from pathlib import Path

import click

from sdd.app.steering.messages import overrule
from sdd.cli.options import json_option, plan_argument
from sdd.cli.output import print_receipt
from sdd.cli.terminal import Terminal


@click.command("overrule")
@plan_argument
@click.argument("ruling")
@click.argument("text")
@json_option
def command(plan: Path, ruling: str, text: str, as_json: bool) -> None:
    """Replace RULING, such as R2, with TEXT. The run repairs the finished work that it touched."""
    print_receipt(overrule(Terminal(), plan, ruling, text), as_json)
