"""Takes over a run whose agents worked in the user's checkout, as they did up to format 4.

This is the part of an upgrade that needs git. `store/upgrade.py` has the rest.
"""

import asyncio
import json
from pathlib import Path

from sdd.domain.facts import Applied
from sdd.domain.frozen import Commit, digest
from sdd.domain.roles import ROLES
from sdd.domain.steps import Reply
from sdd.git.checkout_change import CheckoutChange
from sdd.git.fast_forward import check_out
from sdd.git.repository import Repository
from sdd.git.snapshot import snapshot
from sdd.store.run import LockedRun, Run

_LAST_WRITES_NS = 1e9
"""An agent goes on writing for a moment after sdd is killed."""


def _inputs_file(run: Run) -> Path:
    """Only such a run has one, until it is taken over."""
    return run.paths.folder / "foreign.json"


def _writes(run: Run) -> list[tuple[str, Reply | None]]:
    """Each writer's name for its unfinished work, and its reply unless it was cut short."""
    began = (attempt.began for attempt in run.state.usage.attempts)
    keys = dict.fromkeys((b.step, b.cache_key) for b in began if ROLES[b.role].kind == "writes")
    records = ((digest(*key), run.contents.results.get(key)) for key in keys)
    return [
        (name, Reply.model_validate(record["data"]) if record else None) for name, record in records
    ]


def left_in_checkout(run: Run) -> Applied | None:
    """What the finished dispatches of such a run left there."""
    replies = (
        [reply.head for _, reply in _writes(run) if reply] if _inputs_file(run).exists() else []
    )
    if not replies:
        return None
    head = run.state.finished.head if run.state.finished else replies[-1]
    return Applied(head=head, checkout=head)


def take_over_checkout(repository: Repository, run: LockedRun) -> None:
    if not _inputs_file(run).exists():
        return
    if writes := _writes(run):
        state, left = run.state, left_in_checkout(run)
        opened = next(reversed(state.work.opened.values()))
        since_opened = left and not repository.git.is_ancestor(left.head, opened.start.head)
        committed = left.head if left and since_opened else opened.start.head
        name, reply = writes[-1]
        files = committed
        if not state.finished and (not reply or reply.leftover):
            files = _with_unfinished(repository, run, committed)
            if not reply:
                repository.git("update-ref", f"{run.paths.refs}/partial/{name}", files)
        if not state.started.in_place:
            run.note("taken-over", Applied(head=files, checkout=files))
        elif not state.finished:
            _take_out(repository, run, committed, files)
    _inputs_file(run).unlink()


def _with_unfinished(repository: Repository, run: Run, start: Commit) -> Commit:
    """`start` with what a writer had done to it. Later changes are the user's."""
    git, mark = repository.git, run.paths.folder / "dispatch-ended"
    now = asyncio.run(snapshot(repository.root, json.loads(_inputs_file(run).read_bytes())))
    cutoff = mark.stat().st_ctime_ns + _LAST_WRITES_NS if mark.exists() else float("inf")
    paths = {name: repository.root / name for name in git.changed_paths(start, now)}
    own = [
        name
        for name, path in paths.items()
        if not path.exists() or path.stat().st_ctime_ns <= cutoff
    ]
    files = git.snapshot_commit(git.tree_with(start, own, now), start, "Unfinished work")
    repository.pin(run.paths.refs, files)
    return files


def _take_out(repository: Repository, run: Run, committed: Commit, files: Commit) -> None:
    """Unreviewed work leaves the user's branch, and comes back when it lands."""
    git, tip = repository.git, run.state.tip
    is_as_left = git.commit_of("HEAD") == committed
    if is_as_left and repository.current_branch() == run.state.started.branch:
        change = CheckoutChange(repository.root, files, tip)
        if not change.conflicts:
            check_out(change)
            git("update-ref", "-m", "sdd: wait for the review", "HEAD", tip, committed)
