from pathlib import Path
from typing import Any

import click

from sdd.app.work.planning import PlanRequest, plan
from sdd.cli.options import (
    json_option,
    planning_options,
    read_task,
    setting_options,
)
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal


@click.command("plan")
@planning_options
@setting_options("plan")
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
    """Write a plan for TASK that `sdd run` can carry out.

    TASK is text, @FILE, or - for stdin.
    """
    request = PlanRequest(read_task(task), output, notes, approve, force)
    exit_with(plan(Terminal(**settings), request), as_json)
