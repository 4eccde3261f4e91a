from pathlib import Path
from typing import Any

import click

from sdd.app.ticket import evaluate
from sdd.cli.options import (
    FILE,
    json_option,
    setting_options,
)
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal


@click.command("evaluate")
@click.argument("file", metavar="TICKET", type=FILE)
@click.option("--base", metavar="REF", help="What the change is to.  [default: default branch]")
@click.option("--handoff", metavar="FILE", type=FILE, help="The author's note on the change.")
@setting_options("evaluate")
@json_option
def command(
    file: Path, base: str | None, handoff: Path | None, as_json: bool, **settings: Any
) -> None:
    """Judge the change in this checkout, committed or not, against TICKET.

    Exits 0 on a pass and 1 on revise, so it can gate a pull request.
    """
    exit_with(evaluate(Terminal(**settings), file, base, handoff), as_json)
