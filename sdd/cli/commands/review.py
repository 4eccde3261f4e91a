from functools import partial
from typing import Any

import click

from sdd.app.work.review import review
from sdd.cli.options import detach_option, json_option, setting_options
from sdd.cli.output import run_and_exit
from sdd.cli.terminal import Terminal


@click.command("review")
@click.option("--base", metavar="REF", help="What the branch is to.  [default: default branch]")
@click.option("--fix", is_flag=True, help="Fix what is found, on the branch sdd/review-<branch>.")
@detach_option
@setting_options("review")
@json_option
def command(base: str | None, fix: bool, detach: bool, as_json: bool, **settings: Any) -> None:
    """Run the checks on this branch, and give its commits the final review. It needs no plan.

    Your branch and checkout are never changed. The same command resumes. Exit codes: 0 accepted,
    1 not accepted, 2 bad input, 3 paused, 130 interrupted.
    """
    run_and_exit(Terminal(**settings), partial(review, base=base, fix=fix), detach, as_json)
