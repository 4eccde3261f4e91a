from functools import partial
from pathlib import Path
from typing import Any

import click

from sdd.app.steering.fix import FixRequest, fix
from sdd.cli.options import plan_argument
from sdd.cli.output import run_and_exit
from sdd.cli.run_options import run_options, terminal_and_request


@click.command("fix")
@plan_argument
@click.argument("findings", metavar="[FINDING]...", nargs=-1)
@click.option("--deferred", is_flag=True, help="Every deferred finding.")
@click.option("--from-pr", is_flag=True, help="The pull request's comments and failing checks.")
@click.option("-m", "--message", metavar="TEXT", help="What to change, in your own words.")
@run_options
def command(
    plan: Path,
    findings: tuple[str, ...],
    deferred: bool,
    from_pr: bool,
    message: str | None,
    detach: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Have each FINDING, such as F5, fixed, checked and reviewed on the branch of PLAN's run.

    With nothing named, fixes what kept the run from being accepted. The run then goes on as under
    `sdd run`, with the same exit codes.
    """
    wanted = FixRequest(findings, deferred, from_pr, message)
    terminal, request = terminal_and_request(plan, options)
    run_and_exit(terminal, partial(fix, request=request, wanted=wanted), detach, as_json)
