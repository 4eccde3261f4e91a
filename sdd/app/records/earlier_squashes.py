"""Finds the commits of a run's branch that its target already holds, squashed.

Git does not know that a squash stands for its originals. Merging the rest of the branch from the
older merge base would bring back whatever either side has since undone.
"""

from sdd.app.records.find import local_runs
from sdd.domain.facts import Finished, Published, Squashed
from sdd.domain.frozen import Commit
from sdd.git.command import Git
from sdd.git.repository import Repository
from sdd.git.squash import contained, find_squash
from sdd.store.finish_record import original_of
from sdd.store.run import Run


def earlier_squashes(repository: Repository, head: Commit, target: Commit) -> dict[Commit, Commit]:
    """Maps commits that `head` contains and `target` does not to their squash in `target`."""
    git, found, runs = repository.git, dict[Commit, Commit](), local_runs(repository)
    candidates = [(offered, original_of(run, offered)) for run in runs for offered in _offered(run)]
    # The user's own commits may have been rebased or squashed since a run built on them.
    candidates += [(commit, commit) for run in runs for commit in built_on(run)]
    for offered, original in dict.fromkeys(candidates):
        shared = [c for c in contained(git, head, [original]) if not git.is_ancestor(c, target)]
        new = [commit for commit in shared if commit not in found]
        if new and git.commit_of(offered) and (squash := _squash_in(git, offered, target)):
            found |= dict.fromkeys(new, squash)
    return found


def built_on(run: Run) -> list[Commit]:
    """The commits that the run started from or synced with."""
    synced = (request.base for request in run.state.user.requests.values() if request.base)
    return [run.state.started.base, *synced]


def _offered(run: Run) -> list[Commit]:
    """The commits that a person may have taken for the run: sdd's squashes, and its endings."""
    if not (run.state.work.landed and run.state.started.commits):
        return []
    facts = (entry.fact for entry in run.entries)
    heads = (fact.head for fact in facts if isinstance(fact, Squashed | Published | Finished))
    return list(dict.fromkeys((*heads, run.state.tip)))


def _squash_in(git: Git, offered: Commit, target: Commit) -> Commit | None:
    """A squash that was made by hand or on a pull request's page is found by its files."""
    return offered if git.is_ancestor(offered, target) else find_squash(git, offered, target)
