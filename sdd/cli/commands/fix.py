from functools import partial
from pathlib import Path
from typing import Any

import click

from sdd.app.detach import carry_out
from sdd.app.runs.run import ResumeOptions, RunRequest
from sdd.app.steering.fix import FixRequest, fix
from sdd.cli.options import command_with, json_option, plan_argument
from sdd.cli.output import exit_or_leave_going
from sdd.cli.terminal import Terminal
from sdd.config.flags import split


@command_with("fix", FixRequest, ResumeOptions, carry_out, settings_of="run")
@plan_argument
@click.argument("findings", metavar="[FINDING]...", nargs=-1)
@json_option
def command(plan: Path, findings: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Have each FINDING, such as F5, fixed, checked and reviewed on the branch of PLAN's run.

    With nothing named, fixes what kept the run from being accepted. The run then goes on as under
    `sdd run`, with the same exit codes. A live run is left a message instead.
    """
    options, each, how, settings = split(given, FixRequest, ResumeOptions, carry_out)
    work = partial(fix, request=RunRequest(plan, **each), wanted=FixRequest(findings, **options))
    terminal = Terminal(**settings)
    exit_or_leave_going(terminal, carry_out(terminal, work, **how), as_json)
