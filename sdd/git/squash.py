"""The trees and parents of squashed commits. `sdd finish` and the audit both compute them here."""

from collections.abc import Iterable, Mapping

from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.git.command import BOOKKEEPER, Git

_MOST_CANDIDATES = 50


def newest(git: Git, commits: Iterable[Commit]) -> tuple[Commit, ...]:
    """Those of the commits that no other one contains, in the order given."""
    given = list(dict.fromkeys(commits))
    kept = git("merge-base", "--independent", *given).split() if given[1:] else given
    return tuple(commit for commit in given if commit in kept)


def contained(git: Git, head: Commit, others: Iterable[Commit]) -> tuple[Commit, ...]:
    """The newest commits that `head` shares with any of `others`."""
    shared = (git.maybe("merge-base", "--all", head, other) or "" for other in others)
    return newest(git, (commit for listed in shared for commit in listed.split()))


def merged_in(git: Git, before: Commit, after: Commit) -> list[Commit]:
    """The commits that were merged into a branch while it moved from `before` to `after`."""
    listed = git("rev-list", "--ancestry-path", "--parents", f"{before}..{after}", "--")
    rows = [line.split() for line in listed.splitlines()]
    own = {before, *(row[0] for row in rows)}
    return [parent for row in rows for parent in row[1:] if parent not in own]


def tree_on(
    git: Git, original: Commit, onto: Iterable[Commit], earlier: Mapping[Commit, Commit]
) -> tuple[str, list[str]]:
    """The tree of `original` merged with each of `onto`, and the paths that conflict.

    A commit that contains one of the `earlier` squashes counts as containing its original too.
    """
    merged = original
    for other in onto:
        if git.is_ancestor(other, merged):
            continue
        if originals := [old for old, new in earlier.items() if git.is_ancestor(new, other)]:
            other = _joined(git, git.tree_of(other), other, *originals)
        tree, conflicts = _merge(git, other, merged)
        if conflicts:
            return tree, conflicts
        merged = _joined(git, tree, merged, other)
    return git.tree_of(merged), []


def find_squash(git: Git, original: Commit, target: Commit) -> Commit | None:
    """The oldest commit of `target` that has the files of its parent merged with `original`."""
    fork = git.maybe("merge-base", original, target)
    if not fork or not (paths := git.changed_paths(fork, original)):
        return None
    listed = git.using(GIT_LITERAL_PATHSPECS="1")(
        "rev-list", "--reverse", "--first-parent", f"{fork}..{target}", "--", *paths[:100]
    )
    for commit in listed.split()[:_MOST_CANDIDATES]:
        if git.maybe("merge-tree", "--write-tree", f"{commit}^", original) == git.tree_of(commit):
            return commit
    return None


def brought_back(git: Git, head: Commit, target: Commit, dropped: Commit) -> list[str]:
    """The paths in which merging `head` would restore `dropped`, which `target` once contained."""
    as_if_reverted = _joined(git, git.tree_of(target), target, dropped)
    tree, conflicts = _merge(git, target, head)
    wanted, own_conflicts = _merge(git, as_if_reverted, head)
    in_both = set(conflicts) & set(own_conflicts)  # their markers differ in any case
    return [path for path in git.changed_paths(wanted, tree) if path not in in_both]


def _merge(git: Git, ours: Commit, theirs: Commit) -> tuple[str, list[str]]:
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    code, output, errors = git.execute(("merge-tree", *options, ours, theirs))
    tree, *conflicts = output.rstrip("\0").split("\0")
    if not tree:
        raise UsageError(
            f"git cannot merge {theirs[:7]} with {ours[:7]}, which needs git 2.38 or later. "
            f"git said: {errors[:200]}"
        )
    return tree, ["the layout of folders"] if code and not conflicts else conflicts


def _joined(git: Git, tree: str, *parents: Commit) -> Commit:
    listed = (word for parent in parents for word in ("-p", parent))
    return git.using(**BOOKKEEPER)("commit-tree", "--no-gpg-sign", "-m", "Merge", *listed, tree)
