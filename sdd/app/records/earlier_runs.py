"""What a run has put in the checkout, and what a new run must know if that was rejected."""

from collections.abc import Callable
from contextlib import suppress

from sdd.app.records.old_checkouts import left_in_checkout
from sdd.domain.errors import UsageError
from sdd.domain.facts import Applied, Feedback, HeldUp
from sdd.domain.frozen import Commit
from sdd.git.command import Git
from sdd.git.repository import Repository
from sdd.store.archive import finish_outcome
from sdd.store.paths import RunPaths
from sdd.store.run import Run


def last_applied(run: Run) -> Applied:
    """Until some work is applied, the checkout has just the snapshot that it started from."""
    state = run.state
    start = (state.draft and state.draft.snapshot) or state.started.snapshot or state.started.base
    applied = next(reversed(run.facts_of(Applied)), None)
    return applied or left_in_checkout(run) or Applied(head=start, checkout=start)


def was_merged_by_hand(git: Git, run: Run) -> bool:
    """Whether the work was held up, and the user has since deleted the branch that it waited on."""
    facts = run.latest_first()
    last = next((fact for fact in facts if isinstance(fact, Applied | Feedback | HeldUp)), None)
    return isinstance(last, HeldUp) and not git.commit_of(last.branch)


def base_of(run: Run) -> Commit:
    """What the run's latest work is a change to."""
    return next(reversed(run.state.work.opened.values()), run.state.started).base


def applied_files(git: Git, run: Run) -> list[str]:
    """The files of the checkout that hold the run's work."""
    if not (run.state.work.opened and git.commit_of(base := base_of(run))):
        return []
    return git.changed_paths(base, last_applied(run).head)


def rejected_run(
    repository: Repository, new: RunPaths, is_wanted: Callable[[RunPaths], bool]
) -> Run | None:
    """The latest wanted run in this checkout, unless it was accepted or the user has taken it."""
    index = repository.index
    earlier = (p for p in index.all() if p != new and p.journal.exists() and index.is_here(p))
    latest = max(
        filter(is_wanted, earlier), key=lambda p: p.journal.stat().st_mtime_ns, default=None
    )
    with suppress(UsageError):  # a damaged journal stops only its own run
        if latest and (run := Run(latest)).entries and not finish_outcome(run):
            return None if run.state.finished and run.state.finished.accepted else run
    return None
