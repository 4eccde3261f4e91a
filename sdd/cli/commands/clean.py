from pathlib import Path

import click

from sdd.app.finish.clean import clean
from sdd.cli.options import (
    json_option,
    optional_plan_argument,
)
from sdd.cli.output import print_json
from sdd.cli.terminal import Terminal


@click.command("clean")
@optional_plan_argument
@click.option("--transcripts", is_flag=True, help="Delete prompts and transcripts too, for good.")
@click.option("--force", is_flag=True, help="Clean PLAN although unfinished; it can still resume.")
@click.option("--dry-run", is_flag=True, help="Only say what would be cleaned.")
@json_option
def command(
    plan: Path | None, transcripts: bool, force: bool, dry_run: bool, as_json: bool
) -> None:
    """Remove the workspaces and private repositories of finished runs, or of PLAN's run.

    Each record goes into git notes first. Branches are left alone.
    """
    result = clean(Terminal(), plan, transcripts, force, dry_run)
    if as_json:
        print_json(result)
        return
    lines = [f"{'Would clean' if dry_run else 'Cleaned'} {name}" for name in result.cleaned]
    lines += (f"Left {name}, which is {state}" for name, state in result.left.items())
    click.echo("\n".join(lines) or "Nothing to clean.")
