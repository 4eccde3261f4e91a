from pathlib import Path
from typing import Any

import click

from sdd.app.finish.clean import clean
from sdd.cli.options import command_with, json_option, optional_plan_argument
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal


@command_with("clean", clean)
@optional_plan_argument
@json_option
def command(plan: Path | None, as_json: bool, **options: Any) -> None:
    """Remove the workspaces and private repositories of finished runs, or of PLAN's run.

    Each record goes into git notes first. Branches are left alone.
    """
    result = clean(Terminal(), plan, **options)
    if as_json:
        print_json(result)
        return
    verb = "Would clean" if options["dry_run"] else "Cleaned"
    lines = [f"{verb} {name}" for name in result.cleaned]
    lines += (f"Left {name}, which is {state}" for name, state in result.left.items())
    click.echo("\n".join(lines) or "Nothing to clean.")
