from pathlib import Path
from typing import Any

import click

from sdd.app.inspect.audit import audit
from sdd.cli.options import command_with, json_option, optional_plan_argument
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.views.terminal.audit import audit_text


@command_with("audit", audit)
@optional_plan_argument
@json_option
def command(plan: Path | None, as_json: bool, **options: Any) -> None:
    """Check the record of PLAN's run against git, with no model.

    Every commit was reviewed, the checks ran where the ledger says, every finding has a fate, and
    nothing in the record has been altered. Exit code 1 names each exception.
    """
    result = audit(Terminal(), plan, **options)
    if as_json:
        print_json(result)
    else:
        click.echo(audit_text(result))
    raise click.exceptions.Exit(0 if result.ok else 1)
