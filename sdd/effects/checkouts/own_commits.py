"""The commits that sdd makes itself, with the repository's hooks: merges and squashes."""

from collections.abc import Sequence

from sdd.domain.frozen import Commit
from sdd.domain.text import one_line
from sdd.effects.checkouts.commit import commit_tree, signed
from sdd.effects.checkouts.private_repository import PrivateRepository
from sdd.system.os_text import from_os


async def merge_commit(
    private: PrivateRepository, tip: Commit, head: Commit, message: str, setup: tuple[str, ...] = ()
) -> tuple[Commit | None, str]:
    """Returns the merge commit, or None and the reason why an implementer is needed."""
    tree, git = private.tree, private.tree.git
    for older, newer in ((tip, head), (head, tip)):
        if git.is_ancestor(older, newer):
            return newer, ""
    await private.show_clean(tip, setup)
    conflicts, refusal = await private.begin_merge(head)
    if conflicts or refusal:
        git_error = f"`git merge` said: {refusal}"
        return None, f"conflicts in {', '.join(conflicts)}" if conflicts else git_error
    merged = git("write-tree")
    if not private.hooks.exist():
        return await commit_tree(tree, merged, [tip, head], message), ""
    await tree.check_out(tip, tip)
    done = await private.hooks.merge(tip, head, message)
    work = await tree.read_work(tip, message)
    private.installed_files.edited()
    if done.code != 0:
        return None, f"`git merge` said: {done.output.strip()[-1000:]}"
    if git.tree_of(work.head) != merged:
        return None, "a hook changed the merge"
    return await signed(tree, work.head, [tip, head]), ""


async def commit_exactly(
    private: PrivateRepository,
    files: str,
    parents: Sequence[Commit],
    message: str,
    setup: tuple[str, ...],
) -> tuple[Commit | None, str]:
    """Commits the tree `files`, or returns None and the reason. Hooks may edit the message."""
    tree, git = private.tree, private.tree.git
    if setup or private.hooks.exist():  # `setup` may install hooks
        await private.show(git.snapshot_commit(files, parents[0], "To be committed"), setup)
    if private.hooks.exist():
        done = await private.hooks.commit(parents[0], next(iter(parents[1:]), None), message)
        work = await tree.read_work(parents[0], message)
        private.installed_files.edited()
        if done.code != 0 or work.head == parents[0]:
            said = "(it timed out)" if done.code is None else done.output.strip()[-1000:]
            return None, f"`git commit` said: {said}"
        if changed := git.changed_paths(files, work.head):
            return None, f"A hook changed reviewed files: {one_line(', '.join(changed), 300)}"
        message = from_os(git("log", "-1", "--format=%B", work.head, "--"))
    return await commit_tree(tree, files, [*parents], message), ""
