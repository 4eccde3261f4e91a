from pathlib import Path
from typing import Any

import click

from sdd.cli.errand import Errand, Request
from sdd.cli.options import FILE, dispatch_options
from sdd.cli.runs import current_repository
from sdd.cli.settings import load_config
from sdd.cli.tickets import load_ticket
from sdd.domain.model import digest
from sdd.flows.ticket import work_ticket


@click.command("ticket")
@click.argument("file", metavar="TICKET", type=FILE)
@dispatch_options
def command(file: Path, as_json: bool, **flags: Any) -> None:
    """Implement TICKET in this checkout until an evaluator passes it, in at most three cycles."""
    repository = current_repository()
    text, ticket = load_ticket(file, repository.root)
    config = load_config(repository.root, flags)
    errand = Errand(repository, config, ("implementer", "evaluator", "arbiter"), as_json)
    path = repository.relative(file)
    request = Request("ticket", f"{digest(text)}:{path}", path, text, own_files=(path,))
    known = errand.latest(request)
    with errand.open(request, known if known and errand.is_current(known) else None) as run:
        if not run.state.finished:
            errand.conclude(run, lambda ctx: work_ticket(ctx, errand.terms, ticket.commands))
