"""What `sdd ticket` and `sdd evaluate` share: where the ticket comes from."""

import sys

import click

from sdd.app.inputs import MAX_BYTES, decode
from sdd.app.work.ticket import TicketSource, TicketText
from sdd.cli.options import Command, all_of


def ticket_options(command: Command) -> Command:
    help = "Run the commands in an issue that someone else wrote, without asking."
    options = (
        click.argument("source", metavar="TICKET", type=click.Path(allow_dash=True)),
        click.option("--accept-commands", is_flag=True, help=help),
    )
    return all_of(options)(command)


def read_source(argument: str) -> TicketSource:
    if argument != "-":
        return argument
    return TicketText.typed(decode(sys.stdin.buffer.read(MAX_BYTES + 1), "the ticket on stdin"))
