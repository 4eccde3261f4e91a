from pathlib import Path

import click

from sdd.cli.commands.workspace import workspace_of
from sdd.cli.inputs import read_text
from sdd.cli.options import FILE, plan_argument
from sdd.cli.runs import current_repository
from sdd.domain.errors import UsageError
from sdd.effects.package import build_package, package_name


@click.command("package")
@plan_argument
@click.argument("base")
@click.argument("head")
@click.argument("outfile", type=FILE, required=False)
def command(plan: Path, base: str, head: str, outfile: Path | None) -> None:
    """Write the review package of BASE..HEAD to OUTFILE or the workspace, and print its path."""
    repository = current_repository()
    read_text(plan, "plan")
    older, newer = repository.resolve(base), repository.resolve(head)
    if not repository.git.is_ancestor(older, newer):
        raise UsageError(f"{base} is no ancestor of {head}; BASE is where the work started")
    if not (text := build_package(repository.git, older, newer)):
        raise UsageError(f"{base}..{head} is empty; BASE is the commit before the work")
    outfile = outfile or workspace_of(repository, plan) / package_name(older, newer)
    outfile.write_text(text, encoding="utf-8", errors="replace")
    click.echo(bytes(outfile))  # a script needs the path's own bytes, in any locale
