"""Keeps the work of an interrupted dispatch as a commit, for the next attempt to go on from."""

import json
from dataclasses import asdict, replace

from sdd.domain.frozen import Commit
from sdd.effects.checkouts.staging import Work
from sdd.git.repository import Repository


def save_work(repository: Repository, ref: str, work: Work) -> None:
    """Saves `work` as a snapshot commit at `ref`, with its metadata in the commit message."""
    message = f"Work of an interrupted dispatch\n\n{json.dumps(asdict(work))}"
    repository.git("update-ref", ref, repository.git.snapshot_commit(work.tree, work.head, message))


def load_work(repository: Repository, snapshot: Commit) -> Work | None:
    body = repository.git("log", "-1", "--format=%b", snapshot, "--").strip()
    if not body:  # an earlier release wrote none
        return None
    work = Work(**json.loads(body))
    return replace(work, side_commits=list(filter(repository.git.commit_of, work.side_commits)))
