from pathlib import Path

import click

from sdd.app.inspect.audit import audit
from sdd.cli.options import (
    json_option,
    optional_plan_argument,
)
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal


@click.command("audit")
@optional_plan_argument
@click.option(
    "--signers",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Require a signature by a key in this allowed-signers file.",
)
@click.option("--commit", metavar="REF", help="Require that the run accepted this very commit.")
@click.option("--base", metavar="REF", help="With --commit, allow no unreviewed commit since REF.")
@json_option
def command(
    plan: Path | None, signers: Path | None, commit: str | None, base: str | None, as_json: bool
) -> None:
    """Check the record of PLAN's run against git, with no model.

    Every commit was reviewed, the checks ran where the ledger says, every finding has a fate, and
    nothing in the record has been altered. Exit code 1 names each exception.
    """
    result = audit(Terminal(), plan, signers, commit, base)
    if as_json:
        print_json(result)
    else:
        click.echo(result.as_text())
    raise click.exceptions.Exit(0 if result.ok else 1)
