"""`sdd init`: write a commented config and a starter plan."""

import os
from pathlib import Path

import click

from sdd.domain.text import printable
from sdd.effects.resources import shipped


@click.command("init")
def command() -> None:
    """Write a commented config and a starter plan. Files that exist are left as they are.

    The config goes to .smartpowers/ at the repository's root, and PLAN.md to this folder.
    """
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
    for target in ((root or here) / ".smartpowers" / "config.toml", here / "PLAN.md"):
        name = printable(os.path.relpath(target))
        click.echo(f"Wrote {name}" if _copy_example(target) else f"Kept {name}, which exists")
    click.echo("\nNext:")
    if root is None:
        click.echo("  git init             sdd works in a git repository")
    click.echo("  edit PLAN.md         say what is to be done, and how to check it")
    click.echo("  sdd check PLAN.md    see how sdd reads it")
    click.echo("  sdd run PLAN.md      have it implemented, on a branch")


def _copy_example(target: Path) -> bool:
    content = (shipped("example") / target.name).read_bytes()
    target.parent.mkdir(exist_ok=True)
    try:
        with target.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True
