"""`sdd clean`: chooses the runs whose workspaces and private repositories can be removed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.records.archiving import archive_run, drop_transcripts, locked_idle
from sdd.app.records.find import find_record, local_runs
from sdd.app.records.signing import sign_record
from sdd.config.flags import Flag
from sdd.domain.errors import UsageError
from sdd.domain.facts import TranscriptsRemoved
from sdd.effects.checkouts.pool import pool_folder
from sdd.git.notes import read_archives
from sdd.git.repository import Repository
from sdd.store.archive import Archive, ArchivedRun, identity
from sdd.store.run import Run
from sdd.views.summary import run_state


@dataclass(frozen=True)
class CleanResult:
    cleaned: list[str]
    left: dict[str, str]
    """The state of each run that is not finished."""
    dry_run: bool


def clean(
    caller: Caller,
    plan: Path | None,
    transcripts: Annotated[bool, Flag("Delete prompts and transcripts too, for good.")] = False,
    force: Annotated[bool, Flag("Clean PLAN although unfinished; it can still resume.")] = False,
    dry_run: Annotated[bool, Flag("Only say what would be cleaned.")] = False,
) -> CleanResult:
    if force and not plan:
        raise UsageError("--force needs the PLAN of the unfinished run that is to be cleaned")
    repository, warn = caller.repository, caller.warn
    found = [find_record(repository, plan, warn)] if plan else local_runs(repository, warn)
    runs = [run for run in found if not isinstance(run, ArchivedRun)]
    left = {
        run.paths.name: "running" if _is_busy(run) else run_state(run)
        for run in runs
        if _is_busy(run) or not (run.state.finished or force)
    }
    if plan and left:
        [(name, state)] = left.items()
        remedy = "wait for it, or stop it" if state == "running" else "--force cleans it anyway"
        if runs[0].paths.temporal_file.exists():
            remedy += " with `sdd run --cancel`: it is on Temporal"
        raise UsageError(f"the run {name} is {state}, not finished; {remedy}")

    in_notes = read_archives(repository.git)
    due = [
        run
        for run in runs
        if run.paths.name not in left
        if _takes_room(repository, run, transcripts) or not _is_stored(run, in_notes)
    ]
    for seen in () if dry_run else due:
        with locked_idle(seen) as run:
            if transcripts and _has_prompts(run):
                run.note_numbered("cleaned", TranscriptsRemoved())
                sign_record(repository.git, run, warn)
            archive_run(repository, run, warn)
            if transcripts:
                drop_transcripts(run)
    return CleanResult([run.paths.name for run in due], left, dry_run)


def _is_stored(run: Run, in_notes: list[Archive]) -> bool:
    if run.entries[-1].chained:
        return Archive.of(run) in in_notes
    return any(archive.identity == identity(run) for archive in in_notes)


def _is_busy(run: Run) -> bool:
    return bool(run.holder()) or run.paths.temporal_file.exists()


def _takes_room(repository: Repository, run: Run, transcripts: bool) -> bool:
    folders = (run.paths.workspace, pool_folder(repository, run.paths))
    return any(path.exists() for path in folders) or (transcripts and _has_prompts(run))


def _has_prompts(run: Run) -> bool:
    return any(run.blobs.path(a.began.prompt).exists() for a in run.state.usage.attempts)
