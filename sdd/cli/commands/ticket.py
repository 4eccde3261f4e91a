from typing import Any

import click

from sdd.app.work.ticket import ticket
from sdd.cli.options import (
    json_option,
    setting_options,
)
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal
from sdd.cli.ticket_options import read_source, ticket_options


@click.command("ticket")
@ticket_options
@setting_options("ticket")
@json_option
def command(source: str, accept_commands: bool, as_json: bool, **settings: Any) -> None:
    """Implement TICKET in this checkout until an evaluator passes it, in at most three cycles.

    TICKET is a file, - for stdin, or a GitHub issue: 12, owner/repo#12 or its URL.
    """
    exit_with(ticket(Terminal(**settings), read_source(source), accept_commands), as_json)
