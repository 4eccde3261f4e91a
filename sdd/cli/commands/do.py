from typing import Any

import click

from sdd.app.work.do import do
from sdd.cli.options import command_with, json_option, read_task
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal
from sdd.config.flags import split


@command_with("do", do, settings_of="do")
@click.argument("task", required=False)
@json_option
def command(task: str | None, as_json: bool, **given: Any) -> None:
    """Do TASK, have it judged, and leave it uncommitted in this checkout.

    TASK is text, @FILE, or - for stdin.
    """
    options, settings = split(given, do)
    text = None if "feedback" in options and task is None else read_task(task)
    exit_with(do(Terminal(**settings), text, **options), as_json)
