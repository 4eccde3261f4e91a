from pathlib import Path
from typing import Any

import click

from sdd.app.work.planning import PlanRequest, auto
from sdd.cli.options import (
    json_option,
    planning_options,
    read_task,
    setting_options,
)
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal


@click.command("auto")
@planning_options
@setting_options("auto")
@json_option
def command(
    task: str | None,
    output: Path,
    notes: tuple[str, ...],
    approve: bool,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Plan TASK, carry it out in this checkout, verify it, and leave it uncommitted.

    TASK is text, @FILE, or - for stdin.
    """
    request = PlanRequest(read_task(task), output, notes, approve, force)
    exit_with(auto(Terminal(**settings), request), as_json)
