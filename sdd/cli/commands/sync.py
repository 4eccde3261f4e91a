from functools import partial
from pathlib import Path
from typing import Any

from sdd.app.detach import carry_out
from sdd.app.runs.run import ResumeOptions, RunRequest
from sdd.app.steering.sync import sync
from sdd.cli.options import command_with, json_option, plan_argument
from sdd.cli.output import exit_or_leave_going
from sdd.cli.terminal import Terminal
from sdd.config.flags import split


@command_with("sync", sync, ResumeOptions, carry_out, settings_of="run")
@plan_argument
@json_option
def command(plan: Path, as_json: bool, **given: Any) -> None:
    """Merge the target into the branch of PLAN's run, with conflicts resolved and reviewed.

    Nothing is fetched. The run then goes on as under `sdd run`, with the same exit codes. A live
    run is left a message instead.
    """
    options, each, how, settings = split(given, sync, ResumeOptions, carry_out)
    work = partial(sync, request=RunRequest(plan, **each), **options)
    terminal = Terminal(**settings)
    exit_or_leave_going(terminal, carry_out(terminal, work, **how), as_json)
