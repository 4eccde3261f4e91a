"""What a run does about commits that a person has put on its branch."""

from sdd.app.caller import Caller
from sdd.domain.errors import UsageError
from sdd.domain.facts import Requested
from sdd.domain.frozen import Commit
from sdd.git.branches import foreign_commits, is_foreign, last_position
from sdd.git.repository import Repository
from sdd.store.archive import finish_outcome
from sdd.store.run import Run


def require_own_branch(repository: Repository, run: Run) -> None:
    """In place, the branch is the user's to commit on."""
    if not run.state.started.in_place and (found := _foreign_head(repository, run)):
        raise foreign_commits(run.paths, run.state, found)


def adoption(caller: Caller, run: Run) -> Requested | None:
    repository, state, git = caller.repository, run.state, caller.repository.git
    if not (found := _foreign_head(repository, run)):
        return None
    commit = found
    if state.started.in_place:
        if (
            state.work.underway
            or state.work.open_requests()
            or not git.is_ancestor(state.tip, found)
        ):
            return None  # they are reviewed with the work in progress, or the run refuses
    elif not git.is_ancestor(was := last_position(repository, run.paths, state), found):
        if not git.maybe("merge-base", was, found):
            raise UsageError(f"{run.paths.branch} now shares no history with the run's work")
        caller.warn(
            f"{run.paths.branch} was rewritten. Its files are taken as they are, and the commits "
            "that it had stay in its history; `sdd finish --squash` leaves those out."
        )
        message = "Merge the rewritten branch with the commits that it replaced"
        commit = repository.join(found, [was], message)  # the record names the old commits
    target = state.started.user_branch or ""
    base = None if state.started.in_place else _merged_in(repository, run, target, found)
    return Requested(kind="adopt", commit=commit, head=found, base=base, target=target)


def _foreign_head(repository: Repository, run: Run) -> Commit | None:
    end, branch = finish_outcome(run), run.state.started.branch
    if not branch or (end and end.how == "merged" and run.state.finished):
        return None
    found = repository.git.commit_of(f"refs/heads/{branch}")
    return found if found and is_foreign(repository, run.paths, run.state, found) else None


def _merged_in(repository: Repository, run: Run, target: str, found: Commit) -> Commit | None:
    """The target's newest commit on the branch, if the person merged it in or rebased onto it."""
    git = repository.git
    shared = git.maybe("merge-base", f"refs/heads/{target}", found) if target else None
    is_new = shared and not git.is_ancestor(shared, run.state.tip)
    return shared if is_new and shared != found else None
