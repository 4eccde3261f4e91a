from typing import Any

import click

from sdd.app.work.planning import PlanRequest, auto
from sdd.cli.options import command_with, json_option, read_task
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal
from sdd.config.flags import split


@command_with("auto", PlanRequest, settings_of="auto")
@click.argument("task", required=False)
@json_option
def command(task: str | None, as_json: bool, **given: Any) -> None:
    """Plan TASK, carry it out, verify it, and leave it uncommitted in this checkout.

    TASK is text, @FILE, or - for stdin.
    """
    options, settings = split(given, PlanRequest)
    exit_with(auto(Terminal(**settings), PlanRequest(read_task(task), **options)), as_json)
