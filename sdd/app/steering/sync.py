"""`sdd sync`: merges the target branch into the run branch."""

from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.records.earlier_squashes import earlier_squashes
from sdd.app.runs.run import RunRequest
from sdd.app.session.lifecycle import RunOutcome
from sdd.app.steering.messages import MessageResult
from sdd.app.steering.requests import run_to_change, submit
from sdd.config.flags import Flag
from sdd.domain.errors import UsageError
from sdd.domain.facts import Requested
from sdd.domain.text import count
from sdd.git.squash import newest


def sync(
    caller: Caller,
    request: RunRequest,
    source: Annotated[
        str | None,
        Flag("What to merge in.  [default: the branch it started from]", "REF", ("--from",)),
    ] = None,
) -> RunOutcome | MessageResult:
    repository, git = caller.repository, caller.repository.git
    run = run_to_change(caller, request.plan)
    state = run.state
    own = None if state.started.in_place else state.started.user_branch
    if not (target := source or own or repository.default_branch()):
        raise UsageError("this run has no target branch; name what to merge in with --from")
    commit = repository.resolve(target)
    if not git.maybe("merge-base", commit, state.tip):
        raise UsageError(f"{target} shares no history with {state.started.branch}")
    _warn_if_behind(caller, target)

    coming = filter(None, (state.user.requests[key].commit for key in state.work.open_requests()))
    work = None
    if git.is_ancestor(commit, state.tip):
        caller.warn(f"{state.started.branch} already holds all of {target}")
    elif not any(git.is_ancestor(commit, other) for other in coming):
        _require_other_branch(caller, state.started.branch, target, commit)
        work = Requested(kind="sync", commit=commit, base=commit, target=target)
        if originals := earlier_squashes(repository, state.tip, commit):
            message = f"Merge the commits that {target} holds as a squash"
            joined = repository.join(commit, newest(git, originals), message)
            work = work.replace(commit=joined, squashes=True)
    return submit(caller, run, request, work)


def _warn_if_behind(caller: Caller, target: str) -> None:
    git = caller.repository.git
    upstream = git.maybe("for-each-ref", "--format=%(upstream:short)", f"refs/heads/{target}")
    behind = upstream and git.maybe("rev-list", "--count", f"{target}..{upstream}", "--")
    if behind and int(behind):
        lag = count(int(behind), "commit")
        caller.warn(f"{target} is {lag} behind {upstream}; --from {upstream} merges those too")


def _require_other_branch(caller: Caller, branch: str | None, target: str, commit: str) -> None:
    """What is synced counts as the target's and is not reviewed, unlike what is adopted."""
    listed = (f"refs/heads/{branch}", f"refs/remotes/*/{branch}")
    tips = caller.repository.git("for-each-ref", "--format=%(objectname)", *listed).split()
    if commit in tips:
        raise UsageError(
            f"{target} is the run's own branch; bring its commits to {branch}, then run again "
            "with --adopt"
        )
