"""Finds the run that a command means: in its journal or, failing that, in the git notes."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from sdd.app.caller import Warn, ignore
from sdd.app.inputs import read_text
from sdd.app.records.ledger_import import plan_named_by
from sdd.app.records.planning_runs import auto_run_of
from sdd.app.records.temporal import refresh
from sdd.domain.errors import UsageError
from sdd.domain.facts import PlanMoved
from sdd.domain.plan_snapshot import PlanSnapshot
from sdd.git.notes import read_archives
from sdd.git.repository import Repository
from sdd.store.archive import identity, is_discarded
from sdd.store.blobs import blob_id
from sdd.store.paths import Owner, RunPaths
from sdd.store.run import LockedRun, Run
from sdd.system.files import write_atomically

_POLL_SECONDS = 0.25


class NoSuchRun(UsageError):
    pass


def plan_owner(repository: Repository, plan: Path) -> str:
    return f"plan:{repository.recorded_name(plan)}"


def paths_for_plan(
    repository: Repository, plan: Path, *, claim: bool, after: RunPaths | None = None
) -> RunPaths:
    """The plan's place, or the next one `after` it. Without `claim`, nothing is created."""
    owner, index = plan_owner(repository, plan), repository.index
    latest = index.find(owner)
    if latest and latest != after:
        return latest
    if not latest and (shared := _started_elsewhere(repository, plan)) and shared != after:
        return shared

    def is_taken(paths: RunPaths) -> bool:
        named = plan_named_by(repository, paths.workspace / "progress.md")
        foreign = named is not None and (
            after is not None or named != repository.recorded_name(plan)
        )
        return foreign or repository.git.commit_of(f"refs/heads/{paths.branch}") is not None

    if claim:
        return index.claim(owner, plan.stem, is_taken, after)
    return index.next_free(owner, plan.stem, is_taken)


def _started_elsewhere(repository: Repository, plan: Path) -> RunPaths | None:
    """Another worktree's run is this one's too if it is of the same text, commit and branch."""
    for paths in reversed(repository.index.all()):
        if paths.owner == plan_owner(repository, plan) and (run := Run(paths)).entries:
            started = run.state.started
            if (
                not started.in_place
                and started.user_branch in (None, repository.current_branch())
                and started.base == repository.git.commit_of("HEAD")
                and run.state.plan.text.blob == blob_id(read_text(plan, "plan"))
            ):
                return paths
    return None


def renamed_run(repository: Repository, plan: PlanSnapshot) -> Run | None:
    """The run of this plan under a path where there is no file any more."""
    index = repository.index
    for paths in filter(index.is_here, reversed(index.all())):
        is_gone = (
            paths.owner.kind == "plan" and not (repository.recorded_file(paths.owner.path)).exists()
        )
        if not (is_gone and (run := Run(paths)).entries):
            continue
        old = run.state.plan
        shares_a_task = {c.fingerprint for c in old.tasks} & {c.fingerprint for c in plan.tasks}
        if old.text.blob == plan.text.blob or (
            shares_a_task and old.title == plan.title and not run.state.finished
        ):
            return run
    return None


def follow_rename(run: LockedRun, repository: Repository, plan: Path) -> None:
    run.note_numbered("moved", PlanMoved(source=repository.recorded_name(plan)))
    write_atomically(run.paths.folder / "owner", plan_owner(repository, plan), durable=True)


def find_paths(repository: Repository, name: Path, warn: Warn = ignore) -> RunPaths:
    """By the path of its plan or ticket, or by the name that `sdd status` lists."""
    index, path = repository.index, repository.recorded_name(name)
    started = [paths for paths in index.all() if paths.journal.exists()]
    of_the_plan = index.find(plan_owner(repository, name))
    candidates = (
        auto_run_of(repository, name, since=of_the_plan if of_the_plan in started else None),
        of_the_plan,
        *(paths for paths in started if paths.name == str(name)),
        *(paths for paths in reversed(started) if paths.owner.path == path),
    )
    if paths := next((paths for paths in candidates if paths in started), None):
        return up_to_date(repository, paths, warn)
    raise NoSuchRun(f"there is no run of {name} here; `sdd status` lists the runs")


def up_to_date(repository: Repository, paths: RunPaths, warn: Warn = ignore) -> RunPaths:
    if paths.temporal_file.exists():
        refresh(repository, paths, warn)
    return paths


def find_run(repository: Repository, name: Path, warn: Warn = ignore) -> Run:
    run = Run(find_paths(repository, name, warn))
    if not run.entries:
        raise UsageError(f"the run of {name} has not started; `sdd run {name}` starts it")
    return run


def find_plan_run(repository: Repository, name: Path, warn: Warn = ignore) -> Run:
    run = find_run(repository, name, warn)
    if (workflow := run.state.started.workflow) != "run":
        raise UsageError(f"{name} is a run of `sdd {workflow}`, and this is for `sdd run` only")
    if run.state.started.queued:
        raise UsageError(f"{name} is queued and has no work yet; `sdd run` starts it")
    return run


def find_record(repository: Repository, name: Path | None, warn: Warn = ignore) -> Run:
    """Without a name, the run that was last active."""
    if name is None:
        if runs := all_records(repository, warn=warn):
            return max(runs, key=lambda run: run.entries[-1].at)
        raise UsageError("there is no run in this repository yet; `sdd run PLAN.md` starts one")
    try:
        return find_run(repository, name, warn)
    except NoSuchRun:
        path = repository.recorded_name(name)
        for archive in reversed(read_archives(repository.git)):
            if archive.name == str(name) or Owner(archive.owner).path == path:
                return archive.open(repository.index)
        raise


def all_records(
    repository: Repository, discarded_too: bool = False, warn: Warn = ignore
) -> list[Run]:
    """Oldest first."""
    runs = local_runs(repository, warn)
    known = set(map(identity, runs))
    for archive in read_archives(repository.git):
        if archive.identity not in known:
            runs += _unless_damaged(archive.open, repository.index, warn)
    wanted = (run for run in runs if discarded_too or not is_discarded(run))
    return sorted(wanted, key=lambda run: run.entries[0].at)


def local_runs(repository: Repository, warn: Warn = ignore) -> list[Run]:
    found = (up_to_date(repository, paths, warn) for paths in repository.index.all())
    return [run for paths in found for run in _unless_damaged(Run, paths, warn) if run.entries]


def _unless_damaged(read: Callable[..., Run], source: object, warn: Warn) -> list[Run]:
    try:
        return [read(source)]
    except UsageError as error:  # one damaged journal must not hide the other runs
        warn(str(error))
        return []


def follow(run: Run, warn: Warn = ignore) -> Iterator[tuple[Run, bool]]:
    """The run, a few times a second, and whether it is still at work. Ends when it is not."""
    while True:
        working = run.holder() is not None  # asked first, so that no last line is missed
        journal = run.paths.journal
        if run.contents.size != (journal.stat().st_size if journal.exists() else run.contents.size):
            began = time.monotonic()
            run = _reread(run)
            time.sleep(working * (time.monotonic() - began))  # leave the run most of the machine
        yield run, working
        if not working:
            if run.paths.temporal_file.exists():
                warn("the run goes on, on Temporal; to follow it, attach with `sdd run` first")
            return
        time.sleep(_POLL_SECONDS)


def _reread(run: Run) -> Run:
    fresh = Run(run.paths)
    return fresh if fresh.entries and identity(fresh) == identity(run) else run
