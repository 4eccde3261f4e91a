from typing import Any

from sdd.app.work.ticket import evaluate
from sdd.cli.options import command_with, json_option, read_ticket, ticket_argument
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal
from sdd.config.flags import split


@command_with("evaluate", evaluate, settings_of="evaluate")
@ticket_argument
@json_option
def command(source: str, as_json: bool, **given: Any) -> None:
    """Judge the change in this checkout, committed or not, against TICKET.

    TICKET is a file, - for stdin, or a GitHub issue: 12, owner/repo#12 or its URL.
    Exits 0 on a pass and 1 on revise, so it can gate a pull request.
    """
    options, settings = split(given, evaluate)
    exit_with(evaluate(Terminal(**settings), read_ticket(source), **options), as_json)
