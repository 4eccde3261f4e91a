"""The run branch of `--in-place`: the user's own, which is usually checked out."""

from sdd.config.rule_files import record_edits
from sdd.domain.errors import Paused
from sdd.domain.frozen import Commit
from sdd.domain.text import some_of
from sdd.git.branches import RunBranch
from sdd.git.checkout_change import CheckoutChange
from sdd.git.fast_forward import check_out, checkout_of, is_being_rebased, obstacles


class UsersBranch(RunBranch):
    def restore(self) -> list[str]:
        """Whatever has moved it stays, as it is the user's to move."""
        return []

    def _read_tip(self) -> Commit | None:
        if not self._state.started.branch and self._repository.current_branch():
            raise Paused("this run lands on a detached HEAD; switch back to it")
        if not (found := self._git.commit_of(self._ref)):
            raise Paused(
                f"{self.name} is gone, and this run lands on it. Run "
                f"`git branch {self.name} {self._state.tip[:7]}`, then this command again."
            )
        return found

    def _move(self, new: Commit, old: Commit | None) -> None:
        assert old, "_read_tip refuses a branch that is gone"
        started = self._state.started
        if is_being_rebased(self._repository, self.name):
            raise self._held_up(new, f"{self.name} is being rebased. Finish or abort that")
        checkout = checkout_of(self._git, self.name) if started.branch else self._repository.root
        if checkout:
            change = CheckoutChange(checkout, old, new)
            if change.git.commit_of("MERGE_HEAD"):
                raise self._held_up(new, f"a merge is open in {checkout}. Finish or abort it")
            if paths := obstacles(change):
                said = f"the work conflicts with your uncommitted changes to {some_of(paths)}"
                raise self._held_up(new, f"{said}. Commit, stash or undo them")
            record_edits(self._paths.folder, change, (started.source, *started.inputs), False)
            check_out(change)
        super()._move(new, old)
        self._repository.drop_waiting_branch(self._paths.branch, new)

    def _held_up(self, tip: Commit, why: str) -> Paused:
        name = self._repository.keep_waiting(self._paths.branch, tip)
        return Paused(f"{why}, and run the same command. Until then the work is on {name}.")
