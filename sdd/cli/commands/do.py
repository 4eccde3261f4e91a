from typing import Any

import click

from sdd.app.work.do import do
from sdd.cli.options import (
    json_option,
    read_task,
    setting_options,
)
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal


@click.command("do")
@click.argument("task", required=False)
@click.option("--strict", is_flag=True, help="Accept nothing under a score of 4.")
@click.option("--feedback", metavar="TEXT", help="Reopen the last task, one tier up.")
@setting_options("do")
@json_option
def command(
    task: str | None, strict: bool, feedback: str | None, as_json: bool, **settings: Any
) -> None:
    """Do TASK in this checkout, have it judged, and leave it uncommitted.

    TASK is text, @FILE, or - for stdin.
    """
    text = None if feedback is not None and task is None else read_task(task)
    exit_with(do(Terminal(**settings), text, strict, feedback), as_json)
