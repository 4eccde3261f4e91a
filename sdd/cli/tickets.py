"""Loads the ticket that a command was given."""

from pathlib import Path

from sdd.cli.inputs import read_text
from sdd.domain.errors import UsageError
from sdd.effects.checkouts.rule_files import RuleFiles
from sdd.plan.ticket import Ticket, parse_ticket


def load_ticket(path: Path, root: Path | None = None) -> tuple[str, Ticket]:
    text = read_text(RuleFiles(root).users_version(path) if root else path, "ticket")
    ticket = parse_ticket(text)
    if not ticket.criteria:
        raise UsageError(
            f'{path} has no criteria; list them, one "- item" a line, under a heading '
            '"Acceptance criteria", and any commands under "Mechanical checks"'
        )
    return text, ticket
