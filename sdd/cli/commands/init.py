import json
import os
import shlex
from pathlib import Path

import click

from sdd.app.setup.init import InitResult, init
from sdd.cli.terminal import Terminal
from sdd.domain.text import printable


@click.command("init")
def command() -> None:
    """Write a commented config. Files that exist are left as they are.

    The config goes to .smartpowers/ at the repository's root, with the setup, checks and service
    that the manifests there suggest and that pass when they are tried in a copy. In an empty
    project, a starter PLAN.md goes to this folder.
    """
    result = init(Terminal())
    for path in result.written:
        click.echo(f"Wrote {_shown(path)}")
    for path in result.kept:
        click.echo(f"Kept {_shown(path)}, which exists")
    if result.plans and not any(path.name == "PLAN.md" for path in result.kept):
        click.echo(f"Found plans, so there is no starter: {', '.join(map(_shown, result.plans))}")
    _show_proposals(result)
    plan = shlex.quote(_shown(result.plans[0])) if result.plans else "PLAN.md"
    steps = {} if result.in_repository else {"git init": "sdd works in a git repository"}
    if not result.plans:
        if any(path.name == "PLAN.md" for path in (*result.written, *result.kept)):
            steps["edit PLAN.md"] = "say what is to be done, and how to check it"
        else:
            steps['sdd plan "TASK"'] = "have PLAN.md written for what you want"
    steps[f"sdd check {plan}"] = "see how sdd reads it"
    steps[f"sdd run {plan}"] = "have it implemented, on a branch"
    steps[f"sdd run {plan} --jobs 2"] = "the same, in as little as half the time"
    click.echo("\nNext:")
    for step, why in steps.items():
        click.echo(f"  {step:{max(map(len, steps)) + 4}}{why}")


def _show_proposals(result: InitResult) -> None:
    if not (result.manifests or result.services or result.left_out):
        return
    is_written = any(path.name == "config.toml" for path in result.written)
    advice = "now in the config; correct them there" if is_written else "not added to your config"
    click.echo(f"\nProposed from {', '.join(result.manifests) or 'your files'} ({advice}):")
    for name, commands in (("setup", result.setup), ("checks", result.checks)):
        if commands:
            click.echo(f"  {name} = {json.dumps(commands)}")
    for name, command in result.services.items():
        click.echo(f"  services.{name}.command = {json.dumps(command)}")
    for command, why in result.left_out.items():
        click.echo(printable(f"  left out: {command} ({why})"))


def _shown(path: Path) -> str:
    return printable(os.path.relpath(path))
