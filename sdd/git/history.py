"""A run's commit graph, read from git once so that ancestry queries need no more git calls."""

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
    """This commit and its ancestors after the base."""


class History:
    def __init__(self, git: Git, base: Commit, named: Iterable[Commit]) -> None:
        # A `git replace` ref could make one commit look like another.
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
        """The nodes of these commits, oldest first."""
        return [node for node in self.nodes.values() if node.bit & commits] if commits else []

    def holds(self, head: Commit, commit: Commit) -> bool:
        return commit in self.trees and not self.between(head, commit)

    def is_clean_merge(self, node: Node) -> bool:
        """Whether git's automatic merge of the parents gives the same tree as this commit."""
        if len(node.parents) != 2:
            return False
        merged = self._git.maybe("merge-tree", "--write-tree", *node.parents)
        if not (merged or self._git.maybe("merge-tree", "--write-tree", node.id, node.id)):
            raise UsageError("auditing a merge needs git 2.38 or later; upgrade git")
        return merged == self._git("rev-parse", f"{node.id}^{{tree}}")


def trees_of(git: Git, commits: Iterable[Commit]) -> dict[Commit, str]:
    """Maps each existing commit to its tree.

    Anything but a full id is skipped: a fetched record is untrusted and could name a git option.
    """
    ids = list(filter(_FULL_ID.fullmatch, dict.fromkeys(commits)))
    request = "".join(f"{id}^{{tree}}\n" for id in ids)
    output = git("cat-file", "--batch-check=%(objectname)", stdin=request).splitlines()
    return {id: tree for id, tree in zip(ids, output, strict=True) if _FULL_ID.fullmatch(tree)}
