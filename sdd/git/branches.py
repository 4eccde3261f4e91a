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


class RunBranch:
    def __init__(self, repository: Repository, paths: RunPaths, state: State, pool: Path) -> None:
        """Moves the branch to the tip that the journal records."""
        self._repository, self._git = repository, repository.git
        self._paths, self._state, self._pool = paths, state, pool
        self._name, self._ref = paths.branch, f"refs/heads/{paths.branch}"
        for lock in (repository.common_dir / paths.refs).rglob("*.lock"):
            lock.unlink()  # we hold the run's lock, so a dead process left these
        (repository.common_dir / f"{self._ref}.lock").unlink(missing_ok=True)

        found = self._read_tip()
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
        if (found := self._read_tip()) == self._tip:
            return []
        kept = ""
        if found:
            self._repository.pin(self._paths.refs, found)
            kept = f"; {found[:7]} is kept under {self._paths.refs}"
        self._move(self._tip, found)
        return [f"{self._name} was moved without a review and is back at {self._tip[:7]}{kept}"]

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
        self._git("update-ref", "--no-deref", "-m", "sdd: land", self._ref, new, old or "")
        self._tip = new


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
            elif not self._git.is_ancestor(old, new):  # git cannot tell who rewrote it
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
            # `update-ref` writes no reflog message, and `branch -f` ignores AGENT_REFLOG_MARK.
            forced = reason.startswith(("branch:", "push")) and self._git.is_ancestor(new, head)
            if forced or not reason or reason.startswith(AGENT_REFLOG_MARK):
                return True
        return False
