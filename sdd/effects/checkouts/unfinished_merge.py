"""Makes sure that a resolver's files hold the whole merge, even if it aborted the merge."""

from sdd.domain.steps import Dispatch
from sdd.domain.text import one_line
from sdd.effects.checkouts.commit import merged_tree
from sdd.effects.checkouts.private_tree import PrivateTree
from sdd.effects.checkouts.staging import Work


async def complete_merge(tree: PrivateTree, work: Work, dispatch: Dispatch) -> None:
    """Updates `work`, the files and the index."""
    git, tip = tree.git, dispatch.base or dispatch.commit
    if not (merging := dispatch.merging):
        return
    concluded = git.is_ancestor(merging, work.head)
    if concluded and git.is_ancestor(merging, dispatch.commit):
        return  # an ordinary fix on top of the merge
    resolved = git.snapshot_commit(work.tree, work.head, "The resolver's files")
    edited = set(git.changed_paths(git.maybe("merge-base", tip, work.head) or tip, resolved))
    automatic, conflicts = await merged_tree(tree, tip, merging)
    if not concluded and work.merge_head != merging:
        # What it wrote by hand settles a conflict. Its other edits are merged like any change.
        merged, _ = await merged_tree(tree, resolved, merging)
        work.tree = git.tree_with(merged, edited.intersection(conflicts), resolved)
        work.notices.append("the agent gave the merge up; sdd did it again, with the agent's edits")
    elif lost := set(git.changed_paths(tip, automatic)) - edited - set(conflicts):
        work.tree = git.tree_with(work.tree, lost, automatic)
        names = one_line(", ".join(sorted(lost)), 300)
        work.notices.append(f"the merge had lost the task's changes to {names}; they are back")
    await tree.check_out(work.tree, work.head)
