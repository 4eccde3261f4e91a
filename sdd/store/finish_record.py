"""Reads from a run's record which commits `sdd finish` made of it, and where it pushed them."""

from sdd.domain.facts import Published, Squashed, Ticked
from sdd.domain.frozen import Commit
from sdd.store.run import Run


def rewrites(run: Run) -> list[Squashed | Ticked]:
    """Oldest first."""
    return [entry.fact for entry in run.entries if isinstance(entry.fact, Squashed | Ticked)]


def heads_for(run: Run, head: Commit) -> list[Commit]:
    """`head`, a commit of the run branch, and every commit that was made to stand for it."""
    return [head, *(made.head for made in rewrites(run) if made.original == head)]


def original_of(run: Run, commit: Commit) -> Commit:
    return next((made.original for made in rewrites(run) if made.head == commit), commit)


def last_published(run: Run) -> Published | None:
    return next(reversed(run.facts_of(Published)), None)
