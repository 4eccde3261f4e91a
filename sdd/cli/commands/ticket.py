from typing import Any

from sdd.app.work.ticket import ticket
from sdd.cli.options import command_with, json_option, read_ticket, ticket_argument
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal
from sdd.config.flags import split


@command_with("ticket", ticket, settings_of="ticket")
@ticket_argument
@json_option
def command(source: str, as_json: bool, **given: Any) -> None:
    """Implement TICKET until an evaluator passes it, and leave it uncommitted in this checkout.

    It gets at most three cycles.

    TICKET is a file, - for stdin, or a GitHub issue: 12, owner/repo#12 or its URL.
    """
    options, settings = split(given, ticket)
    exit_with(ticket(Terminal(**settings), read_ticket(source), **options), as_json)
