import json
import os
import time
from pathlib import Path

import click

from sdd.cli.options import FILE, json_option, optional_plan_argument
from sdd.cli.records import find_record, follow
from sdd.cli.runs import current_repository
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.effects.repository import Repository
from sdd.store.run import Run
from sdd.system.files import write_atomically
from sdd.views.report import Report

_REST_SECONDS = 2


@click.command("report")
@optional_plan_argument
@click.option(
    "--output",
    "-o",
    type=FILE,
    help="FILE.md gets Markdown, and - prints it.  [default: report.html in the workspace]",
)
@click.option("--watch", is_flag=True, help="Keep the file current until the run stops.")
@json_option
def command(plan: Path | None, output: Path | None, watch: bool, as_json: bool) -> None:
    """Write PLAN's run up as one HTML page, or as Markdown for a pull request.

    The page needs no network and no other file. Without PLAN, the latest run.
    """
    repository = current_repository()
    run = find_record(repository, plan)
    if str(output) == "-":
        if watch or as_json:
            raise UsageError("--watch and --json need a file; give -o FILE, or leave -o out")
        click.echo(Report(run, repository.git).markdown(), nl=False)
        return
    path = _vetted(output, repository, run) if output else run.workspace.report
    is_markdown = (output or path).suffix.lower() in (".md", ".markdown")

    announced, due = False, 0.0
    for now, working in follow(run) if watch else [(run, False)]:
        if (began := time.monotonic()) < due and working:
            continue
        report = Report(now, repository.git)
        text = report.markdown() if is_markdown else report.html(live=working)
        if not output:
            now.workspace.create()
        write_atomically(path, text)
        if not announced:
            click.echo(json.dumps({"path": str(path)}) if as_json else _shown(path))
            announced = True
        if working:  # a long report must leave the run most of the machine
            due = time.monotonic() + max(_REST_SECONDS, 3 * (time.monotonic() - began))


def _shown(path: Path) -> str:
    return one_line(os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path))


def _vetted(output: Path, repository: Repository, run: Run) -> Path:
    if output.exists() and not output.is_file():
        raise UsageError(f"{output} is not a file; give -o a name such as report.html")
    path = Path(os.path.realpath(output))
    inputs = (repository.root / run.state.started.source, run.workspace.ledger, run.place.journal)
    if str(path) in map(os.path.realpath, inputs):
        raise UsageError(f"the report would overwrite {output}; give -o another name")
    return path
