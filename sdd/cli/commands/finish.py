from typing import Any

import click

from sdd.app.finish import FinishRequest, finish
from sdd.cli.options import (
    json_option,
    plan_argument,
)
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.domain.errors import Declined
from sdd.domain.text import one_line


@click.command("finish")
@plan_argument
@click.option("--merge", is_flag=True, help="Check the merge, then move your branch to it.")
@click.option("--pr", is_flag=True, help="Push the branch and open a pull request with gh.")
@click.option("--keep", is_flag=True, help="Leave the branch as it is.")
@click.option("--discard", is_flag=True, help="Delete the branch; the plan can start afresh.")
@click.option("--into", metavar="BRANCH", help="The target.  [default: where the run started]")
@click.option("--remote", metavar="NAME", help="Where --pr pushes.  [default: origin]")
@click.option("--no-push-notes", is_flag=True, help="With --pr, keep the run's record local.")
@click.option("--force", is_flag=True, help="Though unfinished, unaccepted or failing its audit.")
@click.option("--yes", "-y", is_flag=True, help="Discard without asking.")
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Take PLAN's run: merge it, publish it, keep it or discard it.

    Its record goes into git notes and its workspace is removed; log, why, audit and report go on
    working. Exit code 1 means a conflict or a failing check, and that nothing was changed.
    """
    result = finish(Terminal(), FinishRequest(**options))
    if not result.taken:
        raise Declined(result.detail)
    if as_json:
        print_json(result)
    else:
        click.echo(one_line(f"{result.name}: {result.detail}"))
        click.echo(f"The record is in {result.notes}; `sdd log {result.name}` reads it.")
