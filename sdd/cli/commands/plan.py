from functools import partial
from typing import Any

import click

from sdd.app.detach import carry_out
from sdd.app.work.planning import PlanRequest, plan
from sdd.cli.options import command_with, json_option, read_task
from sdd.cli.output import exit_or_leave_going
from sdd.cli.terminal import Terminal
from sdd.config.flags import split


@command_with("plan", PlanRequest, plan, carry_out, settings_of="plan")
@click.argument("task", required=False)
@json_option
def command(task: str | None, as_json: bool, **given: Any) -> None:
    """Write a plan for TASK that `sdd run` can carry out.

    TASK is text, @FILE, or - for stdin. At a terminal, sdd asks the planner's questions and has
    the plan revised until you agree. --feedback needs no TASK.
    """
    asked, options, how, settings = split(given, PlanRequest, plan, carry_out)
    text = "" if task is None and "feedback" in options else read_task(task)
    caller = Terminal(**settings)
    work = partial(plan, request=PlanRequest(text, **asked), **options)
    exit_or_leave_going(caller, carry_out(caller, work, **how), as_json)
