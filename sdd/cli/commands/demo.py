import os
import shlex
import sys

import click

from sdd.app.setup.demo import create_project, run_demo
from sdd.cli.options import json_option
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal

_INTRODUCTION = """\
This is a demo. The agent is scripted: no model is called, and no key or network is used.
The controller, git, the tests and the web server are real. Watch for a ruling on the plan, and
two defects that pass their tests: a reviewer proves one, and a probe of the page catches the other.
"""
_SECONDS_TO_WATCH_A_DISPATCH = 0.8


@click.command("demo")
@json_option
def command(as_json: bool) -> None:
    """Run a small plan against a scripted agent, in a scratch repository. Needs no key."""
    click.echo(_INTRODUCTION, err=True)
    project = create_project()
    os.chdir(project)  # so that the closing message names the plan as it is named there
    pace = _SECONDS_TO_WATCH_A_DISPATCH if sys.stderr.isatty() else 0
    try:
        exit_with(run_demo(Terminal(), project, pace), as_json)
    finally:
        ledger = project / ".smartpowers" / "sdd" / "PLAN" / "progress.md"
        click.echo(
            f"\nThe agent was scripted. The ledger is {ledger}\n"
            f"Look around: cd {shlex.quote(str(project))} && sdd log PLAN.md",
            err=as_json,
        )
