from pathlib import Path

import click

from sdd.cli.inputs import read_text
from sdd.cli.options import plan_argument
from sdd.cli.runs import current_repository, place_of_plan
from sdd.effects.repository import Repository
from sdd.store.blobs import Blobs
from sdd.store.workspace import Workspace


@click.command("workspace")
@plan_argument
def command(plan: Path) -> None:
    """Print the path of PLAN's workspace, and create it if need be."""
    click.echo(
        bytes(workspace_of(current_repository(), plan))
    )  # a script needs the path's own bytes, in any locale


def workspace_of(repository: Repository, plan: Path) -> Path:
    read_text(plan, "plan")
    place = place_of_plan(repository, plan, claim=True)
    Workspace(place.workspace, Blobs(place.folder / "blobs")).create()
    return place.workspace
