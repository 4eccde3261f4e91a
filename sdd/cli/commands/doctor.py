"""`sdd doctor`: would a run start here, and if not, what is to be done?"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from sdd.cli.diagnosis import Diagnosis
from sdd.cli.options import agent_options, json_option
from sdd.domain.text import count, printable
from sdd.system.environment import redact

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command("doctor")
@agent_options
@click.option("--checks", "try_checks", is_flag=True, help="Try setup, checks and hooks in a copy.")
@click.option("--check", "checks", metavar="CMD", multiple=True, help="Try this check; repeatable.")
@json_option
def command(as_json: bool, try_checks: bool, **flags: Any) -> None:
    """Check git, config, templates, backends, credentials and sandbox, and name each remedy.

    Makes no request and spends nothing, so it finds a missing key but not a refused one. Exits 0
    if a run could start (outside a repository: in one), and 1 if not.
    """
    diagnosis = Diagnosis(Path.cwd(), flags, try_checks or bool(flags["checks"]))
    checks, problems = diagnosis.checks, diagnosis.problems
    if as_json:
        result = {"ok": not problems, "checks": [asdict(check) for check in checks]}
        click.echo(redact(json.dumps(result)))
    else:
        width = max(len(check.name) for check in checks)
        for check in checks:
            status = click.style(f"{check.status:7}", fg=_COLOURS[check.status])
            first, *rest = printable(redact(check.detail)).split("\n")
            click.echo(f"{status}  {check.name:{width}}  {first}")
            for line in rest:
                click.echo(f"{'':{width + 11}}{line}")
        unready = f"{count(len(problems), 'problem')} would stop a run."
        click.echo(f"\n{unready if problems else 'Ready.'}")
    raise click.exceptions.Exit(1 if problems else 0)
