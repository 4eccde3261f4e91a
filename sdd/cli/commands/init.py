import os
from pathlib import Path

import click

from sdd.app.init import init
from sdd.domain.text import printable


@click.command("init")
def command() -> None:
    """Write a commented config and a starter plan. Files that exist are left as they are.

    The config goes to .smartpowers/ at the repository's root, and PLAN.md to this folder.
    """
    result = init(Path.cwd())
    for path in result.written:
        click.echo(f"Wrote {printable(os.path.relpath(path))}")
    for path in result.kept:
        click.echo(f"Kept {printable(os.path.relpath(path))}, which exists")
    click.echo("\nNext:")
    if not result.in_repository:
        click.echo("  git init             sdd works in a git repository")
    click.echo("  edit PLAN.md         say what is to be done, and how to check it")
    click.echo("  sdd check PLAN.md    see how sdd reads it")
    click.echo("  sdd run PLAN.md      have it implemented, on a branch")
