import json
from pathlib import Path

import click

from sdd.cli.options import json_option, optional_plan_argument
from sdd.cli.records import find_record, local_runs
from sdd.cli.runs import current_repository
from sdd.cli.terminal import warn
from sdd.domain.errors import UsageError
from sdd.effects.checkouts.pool import pool_folder
from sdd.effects.notes import read_archives
from sdd.effects.repository import Repository
from sdd.effects.retire import at_rest, drop_transcripts, retire
from sdd.store.archive import ArchivedRun, identity
from sdd.store.run import Run
from sdd.views.summary import run_state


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
    if force and not plan:
        raise UsageError("--force needs the PLAN of the unfinished run that is to be cleaned")
    repository = current_repository()
    runs = [find_record(repository, plan)] if plan else local_runs(repository)
    left = {
        run.place.name: "running" if _is_busy(run) else run_state(run)
        for run in runs
        if not isinstance(run, ArchivedRun) and (_is_busy(run) or not (run.state.finished or force))
    }
    if plan and left:
        [(name, state)] = left.items()
        remedy = "wait for it, or stop it" if state == "running" else "--force cleans it anyway"
        remedy += " with `sdd run --cancel`: it is on Temporal" * runs[0].place.ticket.exists()
        raise UsageError(f"the run {name} is {state}, not finished; {remedy}")

    noted = {archive.identity for archive in read_archives(repository.git)}
    due = [
        run
        for run in runs
        if run.place.name not in left and not isinstance(run, ArchivedRun)
        if identity(run) not in noted or _takes_room(repository, run, transcripts)
    ]
    for seen in () if dry_run else due:
        with at_rest(seen) as run:
            if kept := retire(repository, run):
                warn(f"the workspace held files that sdd did not write; they are now in {kept}")
            if transcripts:
                drop_transcripts(run)

    names = [run.place.name for run in due]
    if as_json:
        click.echo(json.dumps({"cleaned": names, "left": left, "dry_run": dry_run}))
        return
    lines = [f"{'Would clean' if dry_run else 'Cleaned'} {name}" for name in names]
    lines += (f"Left {name}, which is {state}" for name, state in left.items())
    click.echo("\n".join(lines) or "Nothing to clean.")


def _is_busy(run: Run) -> bool:
    return bool(run.holder()) or run.place.ticket.exists()


def _takes_room(repository: Repository, run: Run, transcripts: bool) -> bool:
    prompts = (run.blobs.path(attempt.began.prompt) for attempt in run.state.meters.attempts)
    folders = (run.place.workspace, pool_folder(repository, run.place))
    return any(path.exists() for path in (*folders, *(prompts if transcripts else ())))
