from pathlib import Path

import click

from sdd.app.inspect.workspace_files import workspace_of
from sdd.cli.options import plan_argument
from sdd.cli.output import print_path
from sdd.cli.terminal import Terminal


@click.command("workspace")
@plan_argument
def command(plan: Path) -> None:
    """Print the path of PLAN's workspace, and create it if need be."""
    print_path(workspace_of(Terminal().repository, plan))
