"""The options that `sdd run`, `sdd fix` and `sdd sync` share."""

from pathlib import Path
from typing import Any

import click

from sdd.app.runs.run import RunRequest
from sdd.cli.options import Command, all_of, detach_option, json_option, setting_options
from sdd.cli.terminal import Terminal

_OPTIONS = (
    click.option("--redo", metavar="ID", multiple=True, help="Do a task again; repeatable."),
    click.option("--accept-plan", is_flag=True, help="Go on although started work was edited."),
    click.option("--only", metavar="IDS", multiple=True, help="Do these tasks (2,5), then pause."),
    click.option("--until", metavar="ID", help="Do the tasks up to this one, then pause."),
    click.option("--step", is_flag=True, help="Do one task, then pause."),
    click.option("--no-checkpoints", is_flag=True, help="Do not pause where the plan asks to."),
    click.option("--adopt", is_flag=True, help="Review a person's commits on the branch; go on."),
)


def run_options(command: Command) -> Command:
    return all_of((*_OPTIONS, detach_option, setting_options("run"), json_option))(command)


def terminal_and_request(plan: Path, options: dict[str, Any]) -> tuple[Terminal, RunRequest]:
    request, settings = RunRequest.split(plan, options)
    return Terminal(**settings), request
