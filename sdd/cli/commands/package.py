from pathlib import Path

import click

from sdd.app.inspect.workspace_files import write_package
from sdd.cli.options import FILE, plan_argument
from sdd.cli.output import print_path
from sdd.cli.terminal import Terminal


@click.command("package")
@plan_argument
@click.argument("base")
@click.argument("head")
@click.argument("outfile", type=FILE, required=False)
def command(plan: Path, base: str, head: str, outfile: Path | None) -> None:
    """Write the review package of BASE..HEAD to OUTFILE or the workspace, and print its path."""
    print_path(write_package(Terminal(), plan, base, head, outfile))
