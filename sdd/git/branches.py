"""Moves the run branch when work lands, and detects agents that move any branch."""

import json
from contextlib import suppress
from itertools import takewhile

from sdd.domain.errors import Paused, UsageError
from sdd.domain.frozen import Commit
from sdd.domain.state import State
from sdd.git.repository import Repository
from sdd.store.paths import RunPaths
from sdd.system.environment import AGENT_REFLOG_MARK
from sdd.system.faults import fault_points
from sdd.system.files import write_atomically


class ForeignCommits(Paused):
    """A person has moved the run branch."""


def ref_of(state: State) -> str:
    """The run branch. A run in place may be on a detached HEAD."""
    return f"refs/heads/{state.started.branch}" if state.started.branch else "HEAD"


def is_foreign(repository: Repository, state: State, commit: Commit) -> bool:
    """Whether a person put the run branch at `commit`, and sdd was not asked to take that in."""
    if commit == state.tip:
        return False
    if state.finished or commit not in (order := _positions(state)):
        return True
    # A landing is recorded before the branch moves, so the branch may lag, but not go back.
    return any(order.get(was, 0) > order[commit] for was in _reflog(repository, state))


def last_position(repository: Repository, state: State) -> Commit:
    """Where the run branch was before a person moved it. Landings since then are not on it."""
    order = _positions(state)
    own = () if state.finished else filter(order.__contains__, _reflog(repository, state))
    return max(own, key=order.__getitem__, default=state.tip)


def _positions(state: State) -> dict[Commit, int]:
    """Numbers the commits at which the journal has had the run branch, in order."""
    requests, commits = state.user.requests, list[Commit | None]([state.started.base])
    for key, landed in state.work.landed.items():
        commits += [requests[key].head if key in requests else None, landed.tip]
    commits += [requests[key].head for key in state.work.open_requests()]
    return {commit: number for number, commit in enumerate(commits) if commit}


def _reflog(repository: Repository, state: State) -> list[Commit]:
    return (repository.git.maybe("log", "-g", "--format=%H", ref_of(state), "--") or "").split()


def foreign_commits(state: State, found: Commit) -> ForeignCommits:
    name = state.started.branch or "HEAD"
    fault = f"is at {found[:7]}, where sdd did not put it, so it holds unreviewed work"
    if found in _positions(state):
        fault = f"was moved back to {found[:7]}, so it lacks work that had landed"
    remedy = "Run again with --adopt to have that reviewed and go on"
    if state.started.kind.given == "branch":
        remedy = "To have that reviewed, run `sdd review` on that branch"
    undo = "git reset --keep" if state.started.in_place else f"git branch -f {name}"
    return ForeignCommits(
        f"{name} {fault}. {remedy}. To undo the move, run "
        f"`git branch NAME {name}` and `{undo} {state.tip[:7]}`."
    )


class RunBranch:
    def __init__(self, repository: Repository, paths: RunPaths, state: State) -> None:
        """Moves the branch to the tip that the journal records."""
        self._repository, self._git = repository, repository.git
        self._paths, self._state = paths, state
        self.name, self._ref = state.started.branch or "HEAD", ref_of(state)
        for lock in (repository.common_dir / paths.refs).rglob("*.lock"):
            lock.unlink()  # we hold the run's lock, so a dead process left these
        with suppress(FileNotFoundError, NotADirectoryError):  # with reftable, refs/heads is a file
            (repository.common_dir / f"refs/heads/{paths.branch}.lock").unlink()

        self.position: Commit | None = None
        """Where sdd last put or found the branch."""
        self._align(self._read_tip())

    def advance(self) -> list[str]:
        """Moves the branch to the journal's tip. Raises Paused if a person has moved it."""
        found = self._read_tip()
        notices = [] if found else self.restore()
        with fault_points(f"branch to {self._state.tip[:7]}"):
            self._align(found or self.position)
        return notices

    def _align(self, found: Commit | None) -> None:
        state = self._state
        has_moved = found != self.position
        if found and has_moved and is_foreign(self._repository, state, found):
            raise foreign_commits(state, found)
        self.position = found
        being_adopted = (state.user.requests[key].head for key in state.work.open_requests())
        if not found or found not in (state.tip, *being_adopted):
            self._move(state.tip, found)

    def restore(self) -> list[str]:
        """Undoes a deletion, or an agent's move."""
        if (found := self._read_tip()) == self.position or not self.position:
            return []
        kept = ""
        if found:
            self._repository.pin(self._paths.refs, found)
            kept = f"; {found[:7]} is kept under {self._paths.refs}"
        self._move(back := self.position, found)
        return [f"{self.name} was moved without a review and is back at {back[:7]}{kept}"]

    def _read_tip(self) -> Commit | None:
        listed = self._git("for-each-ref", "--format=%(objectname) %(worktreepath)", self._ref)
        commit, _, checkout = listed.partition(" ")
        if checkout:
            raise Paused(
                f"{self.name} is checked out in {checkout}, and sdd must move it. Run "
                "`git switch --detach` there, then this command again."
            )
        return commit or None

    def _move(self, new: Commit, old: Commit | None) -> None:
        options = ("--no-deref", "--create-reflog", "-m", "sdd: land")
        self._git("update-ref", *options, self._ref, new, old or "")
        self.position = new


class BranchWatch:
    """Detects branch changes after each dispatch, and tells an agent's from the user's."""

    def __init__(
        self, repository: Repository, paths: RunPaths, run_branch: RunBranch | None, own: str | None
    ) -> None:
        self._repository, self._git, self._paths = repository, repository.git, paths
        self._run_branch, self._tips_file = run_branch, paths.folder / "branches.json"
        # The file exists if a process ended before it had checked its last dispatch.
        try:
            saved = json.loads(self._tips_file.read_text()) if self._tips_file.exists() else {}
        except ValueError as error:
            raise UsageError(
                f"{self._tips_file} is damaged; delete it and run this again"
            ) from error
        self._known: dict[str, Commit] = self._branches() | saved
        self._known.pop(own or "", None)
        self._save()

    def close(self) -> None:
        if self._known.items() <= self._branches().items():
            self._tips_file.unlink(missing_ok=True)
        else:
            self._save()

    def _save(self) -> None:
        write_atomically(self._tips_file, json.dumps(self._known), durable=True)

    def look(self, start: Commit, head: Commit) -> tuple[list[str], str]:
        """Returns notices, and an alarm if the user must act. The agent made `start`..`head`."""
        now, notices, alarms = self._branches(), [], []
        if (branch := self._run_branch) and (was := branch.position):
            found = now.get(branch.name)
            if found != was and (
                not found or self._is_agents(branch.name, was, found, start, head)
            ):
                notices = branch.restore()
        for name, old in self._known.items():
            if (new := now.get(name)) == old or not self._git.commit_of(old):  # after `git gc`
                continue
            self._repository.pin(self._paths.refs, old)
            if new is None:
                notices.append(f"the branch {name}, at {old[:7]}, was deleted during a dispatch")
            elif self._is_agents(name, old, new, start, head):
                self._repository.pin(self._paths.refs, new)
                alarms.append(
                    f"An agent moved your branch {name} from {old[:7]} to {new[:7]}. Both are "
                    f"kept; `git update-ref -m undo refs/heads/{name} {old[:7]}` undoes it. "
                    "Answer when you have looked."
                )
            elif not self._git.is_ancestor(old, new):  # git cannot tell who rewrote it
                notices.append(f"the branch {name}, at {old[:7]}, was rewritten during a dispatch")
        self._known = {name: now[name] for name in self._known if name in now}
        return notices, " ".join(alarms)

    def _branches(self) -> dict[str, Commit]:
        listed = self._git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(line.split(" ") for line in listed.splitlines())

    def _is_agents(self, name: str, old: Commit, new: Commit, start: Commit, head: Commit) -> bool:
        """Whether an agent moved the branch from `old` to `new`. In doubt, a person did."""
        if self._git.is_ancestor(new, head) and not self._git.is_ancestor(new, start):
            return True
        log = self._git.maybe("log", "-g", "-50", "--format=%H %gs", f"refs/heads/{name}", "--")
        moves = takewhile(lambda line: not line.startswith(old), (log or "").splitlines())
        return any(line.partition(" ")[2].startswith(AGENT_REFLOG_MARK) for line in moves)
