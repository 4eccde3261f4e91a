"""Puts a run away: its record into the notes, its workspace and worktrees off the disk."""

import asyncio
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.facts import Notice
from sdd.domain.model import Commit
from sdd.effects.checkouts.pool import Pool, remove_worktrees
from sdd.effects.checkouts.rule_files import take_as_users
from sdd.effects.checkouts.user import Checkout
from sdd.effects.config import Config
from sdd.effects.git import Git, GitError
from sdd.effects.notes import store_note
from sdd.effects.repository import Repository
from sdd.effects.shell import Shell
from sdd.store.archive import is_discarded, taken
from sdd.store.run import OpenRun, Run, locked
from sdd.system.sandbox import Sandbox


@contextmanager
def at_rest(seen: Run) -> Iterator[OpenRun]:
    """The run under its lock. A workflow on Temporal holds no lock, so its ticket is asked too."""
    with locked(seen.place, seen) as run:
        if run.place.ticket.exists():
            raise UsageError(
                f"the run {run.place.name} may be going on, on Temporal; stop it first with "
                f"`sdd run {run.state.started.source} --cancel`"
            )
        yield run


def head_of(repository: Repository, run: Run) -> Commit:
    """Where the run's work ends: its branch as it is now, or else as it was recorded."""
    started, end = run.state.started, taken(run)
    if started.workflow == "run" and started.branch and not (end and end.how == "merged"):
        found = repository.git.commit_of(f"refs/heads/{started.branch}")
        if found:
            return found
    return end.head if end else run.state.tip


def checkout_of(git: Git, branch: str) -> Path | None:
    """The working tree that has this branch checked out, even before its first commit."""
    for block in git("worktree", "list", "--porcelain").split("\n\n"):
        first, *rest = block.split("\n")
        if f"branch refs/heads/{branch}" in rest:
            return Path(first.removeprefix("worktree "))
    return None


def clear_worktrees(repository: Repository, run: OpenRun) -> None:
    """What an interrupted writer left in them is snapshotted first."""
    config, started = Config(), run.state.started
    pool = Pool(repository, run.place, config, Shell(config, Sandbox()), started)
    with suppress(GitError):  # a damaged copy must not keep a run from being put away
        asyncio.run(pool.salvage())
    for text in Checkout(pool, run.place, started).guard.recover() if started.in_place else ():
        run.note(f"recovered-{len(run.entries)}", Notice(text=text))
    remove_worktrees(repository, run.place)


def retire(repository: Repository, run: OpenRun) -> Path | None:
    """The journal stays, so the run is not done twice. Says where strangers' files were moved."""
    end = taken(run)
    store_note(repository, run, end.head if end else run.state.tip)
    clear_worktrees(repository, run)
    if run.state.finished or is_discarded(run):  # an unfinished run may yet resume them
        take_as_users(run.place.folder)
        _drop_conversations(repository, run)
    folder = run.place.workspace
    own = {run.workspace.ledger.name, run.workspace.report.name, *run.state.files}
    kept = repository.common_dir / "sdd" / "kept" / _stamped(run)
    strangers = [path for path in folder.iterdir() if path.name not in own]
    for path in strangers:
        kept.mkdir(parents=True, exist_ok=True)
        shutil.move(path, kept / path.name)
    shutil.rmtree(folder)
    return kept if strangers else None


def _drop_conversations(repository: Repository, run: Run) -> None:
    """The folder is every run's, and a token is whatever an agent said, so it is never a path."""
    tokens = {attempt.ended.resume for attempt in run.state.meters.attempts if attempt.ended}
    for saved in repository.conversations.glob("*.json"):
        if saved.stem in tokens:
            saved.unlink()


def drop_transcripts(run: Run) -> None:
    shutil.rmtree(run.place.folder / "transcripts", ignore_errors=True)
    for attempt in run.state.meters.attempts:
        run.blobs.path(attempt.began.prompt).unlink(missing_ok=True)


def require_deletable_branch(repository: Repository, run: Run) -> None:
    if checkout := checkout_of(repository.git, run.place.branch):
        raise UsageError(f"{run.place.branch} is checked out in {checkout}; switch away from it")


def delete_branch(repository: Repository, run: Run, head: Commit) -> bool:
    """Only sdd's own branch, and only if it is still at `head` and nobody is on it."""
    git, branch = repository.git, run.place.branch
    if run.state.started.branch != branch or run.state.started.in_place or checkout_of(git, branch):
        return False
    return git.maybe("update-ref", "-d", f"refs/heads/{branch}", head) is not None


def forget(repository: Repository, run: OpenRun, head: Commit) -> None:
    """Frees the run's name. Its commits move to refs that no later run will pick up."""
    git, attic = repository.git, f"refs/sdd-discarded/{_stamped(run)}"
    orders = [f"update {attic}/head {head}"]
    for line in git(
        "for-each-ref", "--format=%(refname) %(objectname)", run.place.refs
    ).splitlines():
        ref, commit = line.split(" ")
        orders += [f"update {attic}{ref.removeprefix(run.place.refs)} {commit}", f"delete {ref}"]
    git("update-ref", "--stdin", stdin="".join(f"{order}\n" for order in orders))
    delete_branch(repository, run, head)
    run.place.journal.unlink()  # first: without it the rest is only litter
    shutil.rmtree(run.place.folder)


def _stamped(run: Run) -> str:
    return f"{run.place.name}-{time.strftime('%Y%m%d-%H%M%S')}"
