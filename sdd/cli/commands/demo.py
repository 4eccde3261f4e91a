import os
import shlex
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import click

from sdd.cli.commands import run
from sdd.cli.options import json_option
from sdd.demo import agent
from sdd.effects.git import Git

_INTRODUCTION = """\
This is a demo. The agent is scripted: no model is called, and no key or network is used.
The controller, git, the test suite and the ledger are real. Watch for a ruling on the plan,
a defect that passes its tests and is caught in review, and the round that fixes it.
"""
_SECONDS_TO_WATCH_A_DISPATCH = 0.8


@click.command("demo")
@json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """Run a small plan against a scripted agent, in a scratch repository. Needs no key."""
    scratch = Path(tempfile.mkdtemp(prefix="sdd-demo-")).resolve()
    click.echo(_INTRODUCTION, err=True)
    _shut_out_users_settings(scratch)
    pace = _SECONDS_TO_WATCH_A_DISPATCH if sys.stderr.isatty() else 0
    program = shlex.join([sys.executable, "-I", agent.__file__, str(pace)])
    with chdir(scratch):
        _create_project(scratch)
        try:
            flags = {"backend": "command", "agent_command": program, "as_json": as_json}
            ctx.invoke(run.command, plan=Path("PLAN.md"), **flags)
        finally:
            ledger = scratch / ".smartpowers" / "sdd" / "PLAN" / "progress.md"
            click.echo(
                f"\nThe agent was scripted. The ledger is {ledger}\n"
                f"Look around: cd {shlex.quote(str(scratch))} && sdd log PLAN.md",
                err=as_json,
            )


def _shut_out_users_settings(scratch: Path) -> None:
    for name in [name for name in os.environ if name.startswith("SDD_")]:
        del os.environ[name]
    os.environ.update(
        GIT_CONFIG_GLOBAL=os.devnull,
        GIT_CONFIG_NOSYSTEM="1",
        XDG_CONFIG_HOME=str(scratch / ".git"),
        # The plan's check calls python3, which the user need not have.
        PATH=os.pathsep.join(
            (str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath))
        ),
    )


def _create_project(scratch: Path) -> None:
    shutil.copyfile(Path(agent.__file__).with_name("PLAN.md"), "PLAN.md")
    agent.write("test_project.py", agent.SMOKE_TEST)
    git = Git(scratch)
    git("init", "-q", "-b", "main")
    git("config", "user.name", "sdd demo")
    git("config", "user.email", "demo@example.com")
    git("add", ".")
    git("commit", "-q", "-m", "Add the plan")
