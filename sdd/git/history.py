"""A run's commits, read from git once, so that a thousand questions about them cost nothing."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.git.command import Git
from sdd.git.queries import Queries

CommitSet: TypeAlias = int
"""One bit for each commit of a History."""

_FULL_ID = re.compile(r"[0-9a-f]{40,64}")


@dataclass(frozen=True)
class Node:
    id: Commit
    parents: tuple[Commit, ...]
    subject: str
    bit: CommitSet
    ancestry: CommitSet
    """Itself and all that it descends from, since the base."""


class History:
    def __init__(self, git: Git, base: Commit, named: Iterable[Commit]) -> None:
        # A replacement would let one commit pass for another.
        self._git = git = git.using(GIT_NO_REPLACE_OBJECTS="1")
        self.trees = trees_of(git, (base, *named))
        self.nodes: dict[Commit, Node] = {}
        if base not in self.trees:
            return
        for id, parents, subject in Queries(git).commits([*self.trees, f"^{base}"]):
            ancestry = bit = 1 << len(self.nodes)
            for parent in parents:
                ancestry |= self._ancestry(parent)
            self.nodes[id] = Node(id, tuple(parents), subject, bit, ancestry)

    def _ancestry(self, commit: Commit) -> CommitSet:
        return self.nodes[commit].ancestry if commit in self.nodes else 0

    def between(self, since: Commit, head: Commit) -> CommitSet:
        return self._ancestry(head) & ~self._ancestry(since)

    def listed(self, commits: CommitSet) -> list[Node]:
        """Oldest first."""
        return [node for node in self.nodes.values() if node.bit & commits] if commits else []

    def holds(self, head: Commit, commit: Commit) -> bool:
        return commit in self.trees and not self.between(head, commit)

    def is_clean_merge(self, node: Node) -> bool:
        """Whether git, left to itself, makes the same files of its parents."""
        if len(node.parents) != 2:
            return False
        merged = self._git.maybe("merge-tree", "--write-tree", *node.parents)
        if not (merged or self._git.maybe("merge-tree", "--write-tree", node.id, node.id)):
            raise UsageError("auditing a merge needs git 2.38 or later; upgrade git")
        return merged == self._git("rev-parse", f"{node.id}^{{tree}}")


def trees_of(git: Git, commits: Iterable[Commit]) -> dict[Commit, str]:
    """Only for those that exist. A fetched record may name anything, even an option."""
    ids = list(filter(_FULL_ID.fullmatch, dict.fromkeys(commits)))
    asked = "".join(f"{id}^{{tree}}\n" for id in ids)
    said = git("cat-file", "--batch-check=%(objectname)", stdin=asked).splitlines()
    return {id: tree for id, tree in zip(ids, said, strict=True) if _FULL_ID.fullmatch(tree)}
