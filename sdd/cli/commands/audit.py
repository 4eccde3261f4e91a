import json
from pathlib import Path

import click

from sdd.cli.options import json_option, optional_plan_argument
from sdd.cli.records import find_record
from sdd.cli.runs import current_repository
from sdd.views.audit import Audit


@click.command("audit")
@optional_plan_argument
@json_option
def command(plan: Path | None, as_json: bool) -> None:
    """Check the record of PLAN's run against git, with no model.

    Every commit was reviewed, the checks ran where the ledger says, every finding has a fate, and
    progress.md agrees with the journal. Exit code 1 names each exception.
    """
    repository = current_repository()
    audit = Audit.of(find_record(repository, plan), repository.git)
    click.echo(json.dumps(audit.as_json()) if as_json else audit.as_text())
    raise click.exceptions.Exit(1 if audit.exceptions else 0)
