"""What a new run must know of an earlier one whose rejected work is still in the checkout."""

from collections.abc import Callable
from contextlib import suppress

from sdd.config.rule_files import AgentEdits
from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.git.repository import Repository
from sdd.store.archive import finish_outcome
from sdd.store.paths import RunPaths
from sdd.store.run import Run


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


def broken_by_earlier_run(repository: Repository, new: RunPaths, now: Commit) -> tuple[str, ...]:
    """The checks that passed before that work. If one fails now, that is no excuse."""
    if not (run := rejected_run(repository, new, _wrote_here)):
        return ()
    state, git = run.state, repository.git
    reply, cut_short = run.last_write()
    if not git.commit_of(base := state.started.base):
        return ()
    left = set(git.changed_paths(base, now))
    if reply and not cut_short:
        left &= set(git.changed_paths(base, reply.head))
    green = (check for check, ran in state.checks.baseline.items() if ran.passed)
    return tuple(dict.fromkeys((*state.started.required, *green))) if left else ()


def _wrote_here(paths: RunPaths) -> bool:
    return paths.owner.kind in ("do", "auto", "ticket") or bool(AgentEdits.read(paths.folder))
