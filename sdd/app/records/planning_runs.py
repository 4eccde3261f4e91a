"""Finds the runs of `sdd plan` and `sdd auto` by the plans that they wrote."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sdd.app.caller import Caller
from sdd.domain.errors import UsageError
from sdd.domain.facts import PlannersAnswer
from sdd.domain.plan_snapshot import PlanSnapshot
from sdd.domain.text import one_line
from sdd.git.repository import Repository
from sdd.plans.model import Plan
from sdd.store.archive import finish_outcome, text_of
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


def writer_of(repository: Repository, file: Path, plan: Plan | PlanSnapshot) -> Run | None:
    """The run that wrote this plan. The user may have edited it, moved it, or replaced it."""
    for run in islice(planning_runs(repository), _MOST_READ):
        draft = run.state.draft
        assert draft
        lines = (text_of(run, draft.plan.blob) or "").splitlines()
        headings = [line.strip("# ") for line in lines if line.startswith("#")]
        is_named_so = draft.path == repository.relative(file) or plan.title in headings
        if is_named_so and any(line.endswith(t.title) for t in plan.tasks for line in headings):
            return run
    return None


def note_planners_answers(caller: Caller, run: LockedRun, file: Path) -> None:
    """If sdd wrote the run's plan, the answers that nobody confirmed become the run's rulings."""
    writer = writer_of(caller.repository, file, run.state.plan)
    if not (writer and (draft := writer.state.draft)):
        return
    for text in writer.state.plan_feedback[draft.feedback_taken :]:
        caller.warn(f"{file} was never revised for your feedback: {one_line(text, 200)}")
    for number, question in enumerate(() if draft.agreed else draft.questions, 1):
        ruling = PlannersAnswer.to(question)
        if draft.plan.blob != run.state.plan.text.blob:
            ruling = ruling.replace(why=f"{ruling.why}; your edits of the plan outrank it")
        run.note(f"planner/answer-{number}", ruling)
