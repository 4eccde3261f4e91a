"""The run branch, which only landings move, and the user's branches, which no agent may."""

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


class RunBranch:
    def __init__(self, repository: Repository, paths: RunPaths, state: State, pool: Path) -> None:
        """Brings the branch to where the journal says it is."""
        self._repository, self._git = repository, repository.git
        self._paths, self._state, self._pool = paths, state, pool
        self._name, self._ref = paths.branch, f"refs/heads/{paths.branch}"
        for lock in (repository.common_dir / paths.refs).rglob("*.lock"):
            lock.unlink()  # the run's lock is ours, so these are a dead process's
        (repository.common_dir / f"{self._ref}.lock").unlink(missing_ok=True)

        found = self._look()
        if found and found not in {state.started.base, *(x.tip for x in state.landed.values())}:
            raise UsageError(
                f"{self._name} is at {found[:7]}, where sdd did not put it, so it may hold "
                f"unreviewed work. Keep that with `git branch NAME {self._name}`, then run "
                f"`git branch -f {self._name} {state.tip[:7]}` and this command again."
            )
        self._tip = state.tip
        if found != state.tip:
            self._move(state.tip, found)

    def advance(self, commit: Commit) -> list[str]:
        notices = self.restore()
        is_latest = commit == self._state.tip != self._tip
        if is_latest or not self._git.is_ancestor(commit, self._tip):
            with fault_points(f"branch to {commit[:7]}"):
                self._move(commit, self._tip)
        return notices

    def is_at(self, commit: Commit | None) -> bool:
        return commit == self._tip

    def restore(self) -> list[str]:
        if (found := self._look()) == self._tip:
            return []
        kept = ""
        if found:
            self._repository.pin(self._paths.refs, found)
            kept = f"; {found[:7]} is kept under {self._paths.refs}"
        self._move(self._tip, found)
        return [f"{self._name} was moved without a review and is back at {self._tip[:7]}{kept}"]

    def _look(self) -> Commit | None:
        listed = self._git("for-each-ref", "--format=%(objectname) %(worktreepath)", self._ref)
        commit, _, checkout = listed.partition(" ")
        if checkout and not Path(checkout).is_relative_to(self._pool):
            raise Paused(
                f"{self._name} is checked out in {checkout}, and sdd must move it. Run "
                "`git switch --detach` there, then this command again."
            )
        return commit or None

    def _move(self, new: Commit, old: Commit | None) -> None:
        self._git("update-ref", "--no-deref", "-m", "sdd: land", self._ref, new, old or "")
        self._tip = new


class BranchWatch:
    """Tells, after each dispatch, an agent's changes to branches from the user's own."""

    def __init__(
        self, repository: Repository, paths: RunPaths, run_branch: RunBranch | None, own: str | None
    ) -> None:
        self._repository, self._git, self._paths = repository, repository.git, paths
        self._run_branch, self._memo = run_branch, paths.folder / "branches.json"
        # The memo is there when a process ended before it had looked at its last dispatch.
        try:
            unseen = json.loads(self._memo.read_text()) if self._memo.exists() else {}
        except ValueError as error:
            raise UsageError(f"{self._memo} is damaged; delete it and run this again") from error
        self._known: dict[str, Commit] = self._branches() | unseen
        self._known.pop(own or "", None)
        self._save()

    def close(self) -> None:
        if self._known.items() <= self._branches().items():
            self._memo.unlink(missing_ok=True)
        else:
            self._save()

    def _save(self) -> None:
        write_atomically(self._memo, json.dumps(self._known), durable=True)

    def look(self, head: Commit) -> tuple[list[str], str]:
        """Notices, and an alarm if a person must look. `head` is where the agent's work ended."""
        now, alarms = self._branches(), []
        notices = []
        if self._run_branch and not self._run_branch.is_at(now.get(self._paths.branch)):
            notices = self._run_branch.restore()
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
            elif not self._git.is_ancestor(old, new):  # by you or by an agent; git cannot tell
                notices.append(f"the branch {name}, at {old[:7]}, was rewritten during a dispatch")
        self._known = {name: now[name] for name in self._known if name in now}
        return notices, " ".join(alarms)

    def _branches(self) -> dict[str, Commit]:
        listed = self._git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(line.split(" ") for line in listed.splitlines())

    def _moved_by_agent(self, name: str, old: Commit, new: Commit, head: Commit) -> bool:
        log = self._git.maybe("log", "-g", "-50", "--format=%H %gs", f"refs/heads/{name}", "--")
        if not log:  # reflogs are turned off
            return self._git.is_ancestor(new, head)
        for line in log.splitlines():
            commit, _, reason = line.partition(" ")
            if commit == old:
                break
            # `update-ref` gives no reason, and `branch -f` ignores the mark.
            forced = reason.startswith(("branch:", "push")) and self._git.is_ancestor(new, head)
            if forced or not reason or reason.startswith(AGENT_REFLOG_MARK):
                return True
        return False
