"""Finds the runs of `sdd plan` and `sdd auto` by the plans that they wrote."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.facts import PlannersAnswer
from sdd.git.repository import Repository
from sdd.store.archive import finish_outcome
from sdd.store.paths import RunPaths
from sdd.store.run import LockedRun, Run

# A run of a plan's file is owned by `plan:<path>` too.
_OWNER = re.compile(r"(plan|auto):[0-9a-f]{16}")
_MOST_READ = 30


def planning_runs(repository: Repository) -> Iterator[Run]:
    """This checkout's runs that have written a plan, the one that was last active first."""
    return (run for run in _read(_places(repository)) if run.state.draft and run.state.draft.path)


def auto_run_of(repository: Repository, plan: Path, since: RunPaths | None) -> RunPaths | None:
    """The unfinished `sdd auto` that is carrying out this file, if it was active after `since`."""
    places = (
        paths
        for paths in _places(repository)
        if paths.owner.kind == "auto" and not (since and _last_active(since) > _last_active(paths))
    )
    for run in islice(_read(places), _MOST_READ):
        state = run.state
        is_under_way = run.holder() or (state.draft and state.draft.stage == "approved")
        has_ended = state.finished or finish_outcome(run)
        if is_under_way and not has_ended and repository.relative(plan) in state.started.inputs:
            return run.paths
    return None


def _places(repository: Repository) -> list[RunPaths]:
    index = repository.index
    found = (paths for paths in index.all() if _OWNER.fullmatch(paths.owner))
    here = (paths for paths in found if index.is_here(paths) and paths.journal.exists())
    return sorted(here, key=_last_active, reverse=True)


def _last_active(paths: RunPaths) -> int:
    return paths.journal.stat().st_mtime_ns


def _read(places: Iterable[RunPaths]) -> Iterator[Run]:
    for paths in places:
        with suppress(UsageError, OSError):  # a damaged journal is reported when its run is used
            if (run := Run(paths)).entries:
                yield run


def note_planners_answers(repository: Repository, run: LockedRun) -> None:
    """If sdd wrote the run's plan, the answers that nobody confirmed become the run's rulings."""
    writers = islice(planning_runs(repository), _MOST_READ)
    with suppress(UsageError):  # its text is missing
        if not (writer := next((other for other in writers if _wrote(other, run)), None)):
            return
        draft = writer.state.draft
        assert draft
        for number, question in enumerate(() if draft.agreed else draft.questions, 1):
            ruling = PlannersAnswer.to(question)
            if draft.plan.blob != run.state.plan.text.blob:
                ruling = ruling.replace(why=f"{ruling.why}; your edits of the plan outrank it")
            run.note(f"planner/answer-{number}", ruling)


def _wrote(writer: Run, run: Run) -> bool:
    """The user may have edited or moved the plan since, or put another in its place."""
    draft, plan = writer.state.draft, run.state.plan
    assert draft
    text = writer.blobs.get(draft.plan.blob)
    is_named_so = draft.path == run.state.started.source or f"# {plan.title}" in text.split("\n")
    headings = [line for line in text.split("\n") if line.startswith("#")]
    shares_a_task = any(line.endswith(f" {task.title}") for task in plan.tasks for line in headings)
    return draft.plan.blob == plan.text.blob or (is_named_so and shares_a_task)
