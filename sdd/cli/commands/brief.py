from pathlib import Path

import click

from sdd.cli.commands.workspace import workspace_of
from sdd.cli.intake import PlanFile
from sdd.cli.options import FILE, plan_argument
from sdd.cli.runs import current_repository
from sdd.effects.prompts import Prompts


@click.command("brief")
@plan_argument
@click.argument("task", metavar="N")
@click.argument("outfile", type=FILE, required=False)
def command(plan: Path, task: str, outfile: Path | None) -> None:
    """Write the brief of task N to OUTFILE or the workspace, and print the file's path."""
    repository = current_repository()
    file = PlanFile.read(plan, None)
    card, outline = file.require_task(task), file.outline
    text = Prompts(repository.root).brief(
        file.texts[outline.text.blob], (card,), outline.constraints
    )
    outfile = outfile or workspace_of(repository, plan) / f"task-{card.id}-brief.md"
    outfile.write_text(text, encoding="utf-8")
    click.echo(bytes(outfile))  # a script needs the path's own bytes, in any locale
