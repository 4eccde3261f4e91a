from pathlib import Path

import click

from sdd.app.inspect.workspace_files import write_brief
from sdd.cli.options import FILE, plan_argument
from sdd.cli.output import print_path
from sdd.cli.terminal import Terminal


@click.command("brief")
@plan_argument
@click.argument("task", metavar="N")
@click.argument("outfile", type=FILE, required=False)
def command(plan: Path, task: str, outfile: Path | None) -> None:
    """Write the brief of task N to OUTFILE or the workspace, and print the file's path."""
    print_path(write_brief(Terminal(), plan, task, outfile))
