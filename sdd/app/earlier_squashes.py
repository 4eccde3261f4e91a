"""Finds the commits of a run's branch that its target already holds, squashed.

Git does not know that a squash stands for its originals. Merging the rest of the branch from the
older merge base would bring back whatever either side has since undone.
"""

from collections.abc import Iterator

from sdd.app.find_run import local_runs
from sdd.domain.facts import Finished, Published, Squashed
from sdd.domain.frozen import Commit
from sdd.git.command import Git
from sdd.git.repository import Repository
from sdd.git.squash import contained, first_with_change
from sdd.store.finish_record import original_of, rewrites
from sdd.store.run import Run


def earlier_squashes(repository: Repository, head: Commit, target: Commit) -> dict[Commit, Commit]:
    """Maps commits that `head` contains and `target` does not to their squash in `target`."""
    git, found = repository.git, dict[Commit, Commit]()
    for run in local_runs(repository):
        for original, recorded in _candidates(git, run, target):
            shared = [c for c in contained(git, head, [original]) if not git.is_ancestor(c, target)]
            new = [commit for commit in shared if commit not in found]
            if new and (squash := recorded or first_with_change(git, original, target)):
                found |= dict.fromkeys(new, squash)
    return found


def _candidates(git: Git, run: Run, target: Commit) -> Iterator[tuple[Commit, Commit | None]]:
    """Commits of the run that may have been squashed, each with its squash if sdd made it."""
    for made in rewrites(run):
        is_here = isinstance(made, Squashed) and git.commit_of(made.head)
        if is_here and git.is_ancestor(made.head, target):
            yield made.original, made.head
    if run.state.landed and run.state.started.commits:  # by hand, or on a pull request's page
        heads = (e.fact.head for e in run.entries if isinstance(e.fact, Finished | Published))
        for commit in dict.fromkeys((*(original_of(run, c) for c in heads), run.state.tip)):
            yield commit, None
