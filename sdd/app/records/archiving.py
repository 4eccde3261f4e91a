"""Stores a run's record in git notes, and removes its workspace, repositories and branch."""

import asyncio
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sdd.app.caller import Warn, ignore
from sdd.config.rule_files import take_as_users
from sdd.config.settings import Config
from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.effects.checkouts.pool import Pool, remove_pool
from sdd.effects.shell import Shell
from sdd.git.command import GitError
from sdd.git.fast_forward import checkout_of
from sdd.git.notes import store_note
from sdd.git.repository import Repository
from sdd.store.archive import finish_outcome, is_discarded
from sdd.store.run import LockedRun, Run, locked
from sdd.system.sandbox import Sandbox


@contextmanager
def locked_idle(seen: Run) -> Iterator[LockedRun]:
    """The run under its lock. A workflow on Temporal holds no lock, so its file is checked too."""
    with locked(seen.paths, seen) as run:
        if run.paths.temporal_file.exists():
            raise UsageError(
                f"the run {run.paths.name} may be going on, on Temporal; stop it first with "
                f"`sdd run {run.state.started.source} --cancel`"
            )
        yield run


def head_of(repository: Repository, run: Run) -> Commit:
    """Where the run's work ends: its branch as it is now, or else as it was recorded."""
    started, end = run.state.started, finish_outcome(run)
    if started.branch and not (end and end.how == "merged"):
        found = repository.git.commit_of(f"refs/heads/{started.branch}")
        if found:
            return found
    return end.head if end else run.state.tip


def clear_pool(repository: Repository, run: LockedRun) -> None:
    """What an interrupted writer left in them is snapshotted first."""
    config, started = Config(), run.state.started
    pool = Pool(repository, run.paths, config, Shell(config, Sandbox()), started)
    with suppress(GitError):  # a damaged copy must not keep a run from being put away
        asyncio.run(pool.save_unfinished())
    remove_pool(repository, run.paths)


def archive_run(repository: Repository, run: LockedRun, warn: Warn = ignore) -> Path | None:
    """The journal stays, so the run is not done twice. Returns where the user's own files went."""
    end = finish_outcome(run)
    store_note(repository, run, end.head if end else run.state.tip)
    clear_pool(repository, run)
    if run.state.finished or is_discarded(run):  # an unfinished run may yet resume them
        take_as_users(run.paths.folder)
        _drop_conversations(repository, run)
    return _remove_workspace(repository, run, warn)


def forget_run(repository: Repository, run: LockedRun, warn: Warn) -> None:
    """For a run that has made nothing. It leaves no note, so `sdd status` does not list it."""
    remove_pool(repository, run.paths)
    _drop_conversations(repository, run)
    _remove_workspace(repository, run, warn)
    delete_run(repository, run, run.state.tip)


def _remove_workspace(repository: Repository, run: Run, warn: Warn) -> Path | None:
    folder = run.paths.workspace
    own = {run.workspace.ledger.name, run.workspace.report.name, *run.state.files}
    kept = repository.common_dir / "sdd" / "kept" / _stamped(run)
    users_files = [path for path in folder.iterdir() if path.name not in own]
    for path in users_files:
        kept.mkdir(parents=True, exist_ok=True)
        shutil.move(path, kept / path.name)
    shutil.rmtree(folder)
    if not users_files:
        return None
    warn(f"the workspace held files that sdd did not write; they are now in {kept}")
    return kept


def _drop_conversations(repository: Repository, run: Run) -> None:
    """The folder is every run's, and a token is whatever an agent said, so it is never a path."""
    tokens = {attempt.ended.resume for attempt in run.state.usage.attempts if attempt.ended}
    for saved in repository.conversations.glob("*.json"):
        if saved.stem in tokens:
            saved.unlink()


def drop_transcripts(run: Run) -> None:
    shutil.rmtree(run.paths.folder / "transcripts", ignore_errors=True)
    for attempt in run.state.usage.attempts:
        run.blobs.path(attempt.began.prompt).unlink(missing_ok=True)


def require_deletable_branch(repository: Repository, run: Run) -> None:
    if checkout := checkout_of(repository.git, run.paths.branch):
        raise UsageError(f"{run.paths.branch} is checked out in {checkout}; switch away from it")


def delete_branch(repository: Repository, run: Run, head: Commit) -> bool:
    """Only sdd's own branch, and only if it is still at `head` and nobody is on it."""
    git, branch = repository.git, run.paths.branch
    if run.state.started.branch != branch or checkout_of(git, branch):
        return False
    return git.maybe("update-ref", "-d", f"refs/heads/{branch}", head) is not None


def delete_run(repository: Repository, run: LockedRun, head: Commit) -> None:
    """Frees the run's name. Its commits move to refs that no later run will pick up."""
    git, attic = repository.git, f"refs/sdd-discarded/{_stamped(run)}"
    orders = [f"update {attic}/head {head}"] if git.commit_of(head) else []
    for line in git(
        "for-each-ref", "--format=%(refname) %(objectname)", run.paths.refs
    ).splitlines():
        ref, commit = line.split(" ")
        orders += [f"update {attic}{ref.removeprefix(run.paths.refs)} {commit}", f"delete {ref}"]
    git("update-ref", "--stdin", stdin="".join(f"{order}\n" for order in orders))
    delete_branch(repository, run, head)
    run.paths.journal.unlink()  # first: without it the rest is only litter
    shutil.rmtree(run.paths.folder)


def _stamped(run: Run) -> str:
    return f"{run.paths.name}-{time.strftime('%Y%m%d-%H%M%S')}"
