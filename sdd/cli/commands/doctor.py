from typing import Any

import click

from sdd.app.setup.doctor import DoctorResult, doctor
from sdd.cli.options import command_with, json_option
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal
from sdd.config.flags import split
from sdd.domain.text import count, printable

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@command_with("doctor", doctor, settings_of="doctor")
@json_option
def command(as_json: bool, **given: Any) -> None:
    """Check git, config, templates, backends, credentials and sandbox, and name each remedy.

    It starts no agent, so it finds a missing key but not always a refused one. Exits 0 if a run
    could start (outside a repository: in one), and 1 if not.
    """
    options, settings = split(given, doctor)
    result = doctor(Terminal(**settings), **options)
    if as_json:
        print_json(result)
    else:
        _print_table(result)
    raise click.exceptions.Exit(0 if result.ok else 1)


def _print_table(result: DoctorResult) -> None:
    width = max(len(check.name) for check in result.checks)
    for check in result.checks:
        status = click.style(f"{check.status:7}", fg=_COLOURS[check.status])
        first, *rest = printable(check.detail).split("\n")
        click.echo(f"{status}  {check.name:{width}}  {first}")
        for line in rest:
            click.echo(f"{'':{width + 11}}{line}")
    problems = count(sum(check.status == "problem" for check in result.checks), "problem")
    click.echo("\nReady." if result.ok else f"\n{problems} would stop a run.")
