"""What a new run must know of an earlier one whose rejected work is still in the checkout."""

from collections.abc import Callable
from contextlib import suppress

from sdd.domain.errors import UsageError
from sdd.domain.model import Commit
from sdd.effects.checkouts.rule_files import AgentEdits
from sdd.effects.repository import Repository
from sdd.store.archive import taken
from sdd.store.places import Place
from sdd.store.run import Run


def rejected_run(
    repository: Repository, new: Place, is_wanted: Callable[[Place], bool]
) -> Run | None:
    """The latest wanted run in this checkout, unless it was accepted or the user has taken it."""
    places = repository.places
    earlier = (p for p in places.all() if p != new and p.journal.exists() and places.is_here(p))
    latest = max(
        filter(is_wanted, earlier), key=lambda p: p.journal.stat().st_mtime_ns, default=None
    )
    with suppress(UsageError):  # a damaged journal stops only its own run
        if latest and (run := Run(latest)).entries and not taken(run):
            return None if run.state.finished and run.state.finished.accepted else run
    return None


def broken_by_earlier_run(repository: Repository, new: Place, now: Commit) -> tuple[str, ...]:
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
    green = (check for check, ran in state.baseline.items() if ran.passed)
    return tuple(dict.fromkeys((*state.started.required, *green))) if left else ()


def _wrote_here(place: Place) -> bool:
    return place.owner.startswith(("do:", "auto:", "ticket:")) or bool(
        AgentEdits.read(place.folder)
    )
