"""What a run does about commits that a person has put on its branch."""

from sdd.app.caller import Caller
from sdd.domain.errors import Paused, UsageError
from sdd.domain.facts import Completed, Reopened, Requested
from sdd.domain.frozen import Commit
from sdd.domain.state import State
from sdd.git.branches import foreign_commits, is_foreign, last_position, ref_of
from sdd.git.command import Git
from sdd.git.repository import Repository
from sdd.store.archive import finish_outcome
from sdd.store.paths import RunPaths
from sdd.store.run import LockedRun, Run


def pin_request(repository: Repository, paths: RunPaths, request: Requested) -> None:
    for commit in filter(None, (request.commit, request.head, request.base)):
        repository.pin(paths.refs, commit)


def note_request(repository: Repository, run: LockedRun, request: Requested) -> None:
    pin_request(repository, run.paths, request)
    run.note_numbered("requested", request)


def require_own_branch(repository: Repository, run: LockedRun) -> None:
    """In place the branch is the user's, so what they add to it is merged in as a sync."""
    if not (found := _foreign_head(repository, run)):
        return
    state = run.state
    was = last_position(repository, state)
    if state.started.in_place and state.finished:  # the user goes on from it
        if _undone_tasks(repository.git, state, was, found):
            raise foreign_commits(state, found)
        return
    if not (state.started.in_place and repository.git.is_ancestor(was, found)):
        raise foreign_commits(state, found)
    base = found if was == state.base else None  # a later one would hide the run's own commits
    target = state.started.branch or "HEAD"
    sync = Requested(kind="sync", commit=found, head=found, base=base, target=target)
    note_request(repository, run, sync)


def adopt(caller: Caller, run: LockedRun) -> None:
    repository, state, git = caller.repository, run.state, caller.repository.git
    if not (found := _foreign_head(repository, run)):
        return
    commit, branch = found, state.started.branch or "HEAD"
    if not git.is_ancestor(was := last_position(repository, state), found):
        if not git.maybe("merge-base", was, found):
            raise UsageError(f"{branch} now shares no history with the run's work")
        caller.warn(
            f"{branch} was rewritten. Its files are taken as they are, and the commits "
            "that it had stay in its history; `sdd finish --squash` leaves those out."
        )
        message = "Merge the rewritten branch with the commits that it replaced"
        commit = repository.join(found, [was], message)  # the record names the old commits
    if undone := _undone_tasks(git, state, was, found):
        reopened = Reopened(tasks=undone, why=f"{branch} no longer has its work")
        run.note_numbered("reopened", reopened)
    target = state.started.user_branch or ""
    base = _merged_in(git, state, target, found)
    request = Requested(kind="adopt", commit=commit, head=found, base=base, target=target)
    note_request(repository, run, request)
    if undone:
        raise Paused(
            f"{branch} no longer has the work of task {', '.join(undone)}, so that is not "
            "complete. `sdd run` does it again, and `sdd skip` leaves a task out."
        )


def _undone_tasks(git: Git, state: State, was: Commit, found: Commit) -> tuple[str, ...]:
    """The tasks whose every file a person has put back to what it was before the task."""
    by_person = set(git.changed_paths(was, found))

    def is_undone(done: Completed) -> bool:
        own = set(git.changed_paths(done.base, done.head))
        return bool(own & by_person) and own.isdisjoint(git.changed_paths(done.base, found))

    completed = state.tasks.completed.items()
    return tuple(id for id, done in completed if isinstance(done, Completed) and is_undone(done))


def _foreign_head(repository: Repository, run: Run) -> Commit | None:
    end = finish_outcome(run)
    if end and end.how == "merged" and run.state.finished:
        return None
    if not run.state.started.branch and repository.current_branch():
        return None  # it is of a detached HEAD, and refuses to land anywhere else
    found = repository.git.commit_of(ref_of(run.state))
    return found if found and is_foreign(repository, run.state, found) else None


def _merged_in(git: Git, state: State, target: str, found: Commit) -> Commit | None:
    """The target's newest commit on the branch, if the person merged it in or rebased onto it."""
    shared = git.maybe("merge-base", f"refs/heads/{target}", found) if target else None
    is_new = shared and not git.is_ancestor(shared, state.tip)
    return shared if is_new and shared != found else None
