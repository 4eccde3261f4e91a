"""Finds a run to read: in its journal or, failing that, in the git notes."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from sdd.cli.runs import NoSuchRun, find_run, plan_owner, up_to_date
from sdd.cli.terminal import warn
from sdd.domain.errors import UsageError
from sdd.effects.notes import read_archives
from sdd.effects.repository import Repository
from sdd.store.archive import identity, is_discarded
from sdd.store.run import Run

_POLL_SECONDS = 0.25


def find_record(repository: Repository, name: Path | None) -> Run:
    """Without a name, the run that was last active."""
    if name is None:
        if runs := all_records(repository):
            return max(runs, key=lambda run: run.entries[-1].at)
        raise UsageError("there is no run in this repository yet; `sdd run PLAN.md` starts one")
    try:
        return find_run(repository, name)
    except NoSuchRun:
        owner, path = plan_owner(repository, name), repository.relative(name)
        for archive in reversed(read_archives(repository.git)):
            named = archive.owner == owner or archive.name == str(name)
            if named or archive.owner.endswith(f":{path}"):
                return archive.open(repository.places)
        raise


def all_records(repository: Repository, discarded_too: bool = False) -> list[Run]:
    """Oldest first."""
    runs = local_runs(repository)
    known = set(map(identity, runs))
    for archive in read_archives(repository.git):
        if archive.identity not in known:
            runs += _unless_damaged(archive.open, repository.places)
    wanted = (run for run in runs if discarded_too or not is_discarded(run))
    return sorted(wanted, key=lambda run: run.entries[0].at)


def local_runs(repository: Repository) -> list[Run]:
    places = (up_to_date(repository, place) for place in repository.places.all())
    return [run for place in places for run in _unless_damaged(Run, place) if run.entries]


def _unless_damaged(read: Callable[..., Run], source: object) -> list[Run]:
    try:
        return [read(source)]
    except UsageError as error:  # one damaged journal must not hide the other runs
        warn(str(error))
        return []


def follow(run: Run) -> Iterator[tuple[Run, bool]]:
    """The run, a few times a second, and whether it is still at work. Ends when it is not."""
    while True:
        working = run.holder() is not None  # asked first, so that no last line is missed
        journal = run.place.journal
        if run.contents.size != (journal.stat().st_size if journal.exists() else run.contents.size):
            began = time.monotonic()
            run = _reread(run)
            time.sleep(working * (time.monotonic() - began))  # leave the run most of the machine
        yield run, working
        if not working:
            if run.place.ticket.exists():
                warn("the run goes on, on Temporal; to follow it, attach with `sdd run` first")
            return
        time.sleep(_POLL_SECONDS)


def _reread(run: Run) -> Run:
    fresh = Run(run.place)
    return fresh if fresh.entries and identity(fresh) == identity(run) else run
