from functools import partial
from pathlib import Path
from typing import Any

import click

from sdd.app.steering.sync import sync
from sdd.cli.options import plan_argument
from sdd.cli.output import run_and_exit
from sdd.cli.run_options import run_options, terminal_and_request


@click.command("sync")
@plan_argument
@click.option("--from", "source", metavar="REF", help="[default: the branch it started from]")
@run_options
def command(plan: Path, source: str | None, detach: bool, as_json: bool, **options: Any) -> None:
    """Merge the target into the branch of PLAN's run, with conflicts resolved and reviewed.

    Nothing is fetched. The run then goes on as under `sdd run`, with the same exit codes.
    """
    terminal, request = terminal_and_request(plan, options)
    run_and_exit(terminal, partial(sync, request=request, source=source), detach, as_json)
