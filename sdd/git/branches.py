"""Moves the run branch when work lands, and detects agents that move any branch."""

import json
from pathlib import Path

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


def is_foreign(repository: Repository, paths: RunPaths, state: State, commit: Commit) -> bool:
    """Whether a person put the run branch at `commit`, and sdd was not asked to adopt it."""
    if commit == state.tip:
        return False
    if state.finished or commit not in (order := _positions(state)):
        return True
    # A landing is recorded before the branch moves, so the branch may lag, but not go back.
    return any(order.get(was, 0) > order[commit] for was in _reflog(repository, paths))


def last_position(repository: Repository, paths: RunPaths, state: State) -> Commit:
    """Where the run branch was before a person moved it. Landings since then are not on it."""
    order = _positions(state)
    own = () if state.finished else filter(order.__contains__, _reflog(repository, paths))
    return max(own, key=order.__getitem__, default=state.tip)


def _positions(state: State) -> dict[Commit, int]:
    """Numbers the commits at which the journal has had the run branch, in order."""
    requests, commits = state.user.requests, list[Commit | None]([state.started.base])
    for key, landed in state.work.landed.items():
        commits += [requests[key].head if key in requests else None, landed.tip]
    commits += [requests[key].head for key in state.work.open_requests()]
    return {commit: number for number, commit in enumerate(commits) if commit}


def _reflog(repository: Repository, paths: RunPaths) -> list[Commit]:
    ref = f"refs/heads/{paths.branch}"
    return (repository.git.maybe("log", "-g", "--format=%H", ref, "--") or "").split()


def foreign_commits(paths: RunPaths, state: State, found: Commit) -> ForeignCommits:
    fault = f"is at {found[:7]}, where sdd did not put it, so it holds unreviewed work"
    if found in _positions(state):
        fault = f"was moved back to {found[:7]}, so it lacks work that had landed"
    remedy = "Run again with --adopt to have that reviewed and go on"
    if state.started.kind.given == "branch":
        remedy = "To have that reviewed, run `sdd review` on that branch"
    return ForeignCommits(
        f"{paths.branch} {fault}. {remedy}. To undo the move, run "
        f"`git branch NAME {paths.branch}` and `git branch -f {paths.branch} {state.tip[:7]}`."
    )


class RunBranch:
    def __init__(self, repository: Repository, paths: RunPaths, state: State, pool: Path) -> None:
        """Moves the branch to the tip that the journal records."""
        self._repository, self._git = repository, repository.git
        self._paths, self._state, self._pool = paths, state, pool
        self._name, self._ref = paths.branch, f"refs/heads/{paths.branch}"
        for lock in (repository.common_dir / paths.refs).rglob("*.lock"):
            lock.unlink()  # we hold the run's lock, so a dead process left these
        (repository.common_dir / f"{self._ref}.lock").unlink(missing_ok=True)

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
        if found and has_moved and is_foreign(self._repository, self._paths, state, found):
            raise foreign_commits(self._paths, state, found)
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
        return [f"{self._name} was moved without a review and is back at {back[:7]}{kept}"]

    def _read_tip(self) -> Commit | None:
        listed = self._git("for-each-ref", "--format=%(objectname) %(worktreepath)", self._ref)
        commit, _, checkout = listed.partition(" ")
        if checkout and not Path(checkout).is_relative_to(self._pool):
            raise Paused(
                f"{self._name} is checked out in {checkout}, and sdd must move it. Run "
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

    def look(self, head: Commit) -> tuple[list[str], str]:
        """Returns notices, and an alarm if the user must act. `head` is the agent's last commit."""
        now, alarms = self._branches(), []
        notices = []
        branch, found = self._run_branch, now.get(self._paths.branch)
        was = branch and branch.position
        if branch and was and found != was and (not found or self._is_agents(was, found, head)):
            notices = branch.restore()
        for name, old in self._known.items():
            if (new := now.get(name)) == old:
                continue
            self._repository.pin(self._paths.refs, old)
            if new is None:
                notices.append(f"the branch {name}, at {old[:7]}, was deleted during a dispatch")
            elif self._moved_by_agent(name, old, new, head):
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

    def _is_agents(self, position: Commit, commit: Commit, head: Commit) -> bool:
        """Whether an agent put the run branch at `commit`. In doubt, a person did."""
        reason = (
            self._git.maybe(
                "log", "-g", "-1", "--format=%gs", f"refs/heads/{self._paths.branch}", "--"
            )
            or ""
        )
        is_its_work = self._git.is_ancestor(commit, head) and self._git.is_ancestor(
            position, commit
        )
        return is_its_work or reason.startswith(AGENT_REFLOG_MARK)

    def _moved_by_agent(self, name: str, old: Commit, new: Commit, head: Commit) -> bool:
        log = self._git.maybe("log", "-g", "-50", "--format=%H %gs", f"refs/heads/{name}", "--")
        if not log:  # reflogs are turned off
            return self._git.is_ancestor(new, head)
        for line in log.splitlines():
            commit, _, reason = line.partition(" ")
            if commit == old:
                break
            # `update-ref` writes no reflog message, and `branch -f` ignores AGENT_REFLOG_MARK.
            forced = reason.startswith(("branch:", "push")) and self._git.is_ancestor(new, head)
            if forced or not reason or reason.startswith(AGENT_REFLOG_MARK):
                return True
        return False
