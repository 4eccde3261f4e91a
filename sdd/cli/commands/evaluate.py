from pathlib import Path
from typing import Any

import click

from sdd.app.work.ticket import evaluate
from sdd.cli.options import (
    FILE,
    json_option,
    setting_options,
)
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal
from sdd.cli.ticket_options import read_source, ticket_options


@click.command("evaluate")
@ticket_options
@click.option("--base", metavar="REF", help="What the change is to.  [default: default branch]")
@click.option("--handoff", metavar="FILE", type=FILE, help="The author's note on the change.")
@setting_options("evaluate")
@json_option
def command(
    source: str,
    accept_commands: bool,
    base: str | None,
    handoff: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Judge the change in this checkout, committed or not, against TICKET.

    TICKET is a file, - for stdin, or a GitHub issue: 12, owner/repo#12 or its URL.
    Exits 0 on a pass and 1 on revise, so it can gate a pull request.
    """
    exit_with(
        evaluate(Terminal(**settings), read_source(source), base, handoff, accept_commands), as_json
    )
