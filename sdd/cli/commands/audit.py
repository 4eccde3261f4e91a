from pathlib import Path

import click

from sdd.app.find_run import find_record
from sdd.cli.options import (
    json_option,
    optional_plan_argument,
)
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.views.audit import Audit


@click.command("audit")
@optional_plan_argument
@json_option
def command(plan: Path | None, as_json: bool) -> None:
    """Check the record of PLAN's run against git, with no model.

    Every commit was reviewed, the checks ran where the ledger says, every finding has a fate, and
    progress.md agrees with the journal. Exit code 1 names each exception.
    """
    terminal = Terminal()
    audit = Audit.of(find_record(terminal.repository, plan, terminal.warn), terminal.repository.git)
    if as_json:
        print_json(audit)
    else:
        click.echo(audit.as_text())
    raise click.exceptions.Exit(0 if audit.ok else 1)
