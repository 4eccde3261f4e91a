from pathlib import Path
from typing import Any

import click

from sdd.app.ticket import ticket
from sdd.cli.options import (
    FILE,
    json_option,
    setting_options,
)
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal


@click.command("ticket")
@click.argument("file", metavar="TICKET", type=FILE)
@setting_options("ticket")
@json_option
def command(file: Path, as_json: bool, **settings: Any) -> None:
    """Implement TICKET in this checkout until an evaluator passes it, in at most three cycles."""
    exit_with(ticket(Terminal(**settings), file), as_json)
