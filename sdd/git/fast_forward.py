"""Moves a branch that may be checked out, in steps that are safe to kill and to repeat."""

import time
from pathlib import Path

from sdd.domain.errors import Paused
from sdd.git.checkout_change import CheckoutChange, index_entries
from sdd.git.command import Git, nul_join
from sdd.git.repository import Repository
from sdd.system.faults import fault_points

_LOCK_TRIES = 20


def checkout_of(git: Git, branch: str) -> Path | None:
    """The working tree that has this branch checked out, even before its first commit."""
    for block in git("worktree", "list", "--porcelain").split("\n\n"):
        first, *rest = block.split("\n")
        if f"branch refs/heads/{branch}" in rest:
            return Path(first.removeprefix("worktree "))
    return None


def is_being_rebased(repository: Repository, branch: str) -> bool:
    """Such a branch is checked out nowhere, yet must not move."""
    home = repository.common_dir
    marks = (*home.glob("rebase-*/head-name"), *home.glob("worktrees/*/rebase-*/head-name"))
    return any(mark.read_text("utf-8").strip() == f"refs/heads/{branch}" for mark in marks)


def obstacles(change: CheckoutChange) -> list[str]:
    """The paths at which moving HEAD would lose a change of the user's, staged or not."""
    index = index_entries(change.git)
    staged = (name for name, versions in change.touched.items() if index.get(name) not in versions)
    return list(dict.fromkeys((*change.conflicts, *staged)))


def check_out(change: CheckoutChange) -> None:
    """Brings the files and the index to the new commit. Only HEAD is then left to move."""
    change.write()
    with fault_points("update the index"):
        _update_index(change)


def _update_index(change: CheckoutChange) -> None:
    for inner in change.submodules:
        if inner.git.commit_of("HEAD") == inner.old:
            _update_index(inner)
            inner.git("update-ref", "-m", "sdd: land", "HEAD", inner.new, inner.old)
    if not change.touched:  # no paths would mean all
        return
    listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
    for _ in range(_LOCK_TRIES):  # an editor's `git status` takes the index's lock for a moment
        reset = ("--literal-pathspecs", "reset", "-q", change.new, *listed)
        code, _output, errors = change.git.execute(reset, nul_join(change.touched))
        if not code:
            return
        time.sleep(0.1)
    raise Paused(f"git could not update the index of {change.path}: {errors}")
