"""The user's checkout as a commit. The index, the stash and the branches stay as they are."""

from collections.abc import Iterable
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.git.ignore_rules import has_ignore_rules, ignored_at
from sdd.git.status import WORKSPACES, WorkingTree


async def snapshot(checkout: Path, inputs: Iterable[str] = ()) -> Commit:
    """`inputs` describe the work, as a ticket does. They are left out unless git tracks them."""
    tree = WorkingTree(checkout, [WORKSPACES, *inputs])
    status = await tree.status()
    if status.head and has_ignore_rules(status.changed):  # perhaps by an earlier run's agent
        ignored = ignored_at(tree.git, tree.git_dir, status.head, status.untracked)
        status.untracked = [path for path in status.untracked if path not in ignored]
    return await tree.commit_of(status)
