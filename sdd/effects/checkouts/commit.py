"""Turns whatever a writer did into commits on top of where it started."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from sdd.domain.errors import Paused
from sdd.domain.frozen import Commit
from sdd.domain.steps import Dispatch
from sdd.domain.text import inert, one_line
from sdd.effects.checkouts.hooks import CommitHooks
from sdd.effects.checkouts.private_tree import PrivateTree
from sdd.effects.checkouts.staging import Work
from sdd.git.command import nul_split
from sdd.git.secrets import refused_in_files, refused_in_history, without
from sdd.system.faults import fault_points
from sdd.system.files import require_room
from sdd.system.folders import is_within
from sdd.system.os_text import from_os, to_os
from sdd.system.secret_values import MARKER
from sdd.system.secrets import mask

_SIGNING_SECONDS = 60
_NO_SECRETS = (
    "No commit may hold a secret, or the mask that sdd shows in place of one. Each new secret in "
    "these files is now a mask: replace it with code that reads the value from the environment. "
    "If the file had a value there before, restore that line with git. If it is a made-up value "
    f"for a test, write it again with `{MARKER}` on its line or the line above; where the "
    "format has no comments, have the test put it together from parts. That does not excuse a "
    f"value of the user's. If one of those is no secret, ask them to put `{MARKER}` on its line "
    "in their `.env` file."
)
_NO_LARGE_FILES = (
    "Hosts refuse so large a file, so it was removed. Generate it when it is needed, and ignore it."
)


@dataclass
class Collected:
    head: Commit
    leftover: Commit | None = None
    rejection: str = ""
    notices: list[str] = field(default_factory=list)
    side_commits: list[Commit] = field(default_factory=list)
    """The agent's commits that are not in `head`'s history. They are kept too."""
    unkept: list[str] = field(default_factory=list)
    """Ignored or copied paths that the agent wrote, and that no commit holds."""
    mended: bool = False
    """Something was taken out of the work, so no earlier snapshot of it may be kept."""


class Committer:
    def __init__(
        self, tree: PrivateTree, dispatch: Dispatch, hooks: CommitHooks, pool: Path
    ) -> None:
        """`pool` is the folder of the run's private repositories."""
        self._pool = pool
        self._tree, self._git, self._dispatch, self._hooks = tree, tree.git, dispatch, hooks

    async def collect(self, work: Work, secret: Collection[str], commits: bool) -> Collected:
        """Commits `work`, which the files and index must hold. `secret` paths are left out.

        Without `commits` only the files count, and they become one snapshot on top of the base.
        """
        start, merging = self._dispatch.commit, self._dispatch.merging
        if secret and work.head != start:
            self._remove_secret_paths(work, secret)
        if commits and not self._git.is_ancestor(start, work.head):
            await self._repair_history(work)
        before = work.head, work.tree, work.side_commits
        refusal = self._refusal(work, commits)
        mended = before != (work.head, work.tree, work.side_commits)
        unmerged = merging if merging and not self._git.is_ancestor(merging, work.head) else None
        with fault_points(f"commit {self._dispatch.task}/{self._dispatch.round}"):
            content_problem = (
                refusal or self._conflict_markers(work) or self._absolute_path_problem(work)
            )
            rejection = content_problem
            if not content_problem and commits:
                rejection = await self._commit(work, unmerged)
            elif not content_problem:
                work.head = self._snapshot(work)
        self._tree.set_head(work.head)
        collected = Collected(
            work.head, None, rejection, work.notices, work.side_commits, work.unkept, mended
        )
        if rejection:
            require_room(self._tree.path)
            if content_problem:  # the agent may have committed it, and no such commit is reviewed
                collected.head = start
            message = "Work that could not be committed"
            collected.leftover = self._git.snapshot_commit(work.tree, collected.head, message)
        return collected

    def _refusal(self, work: Work, commits: bool) -> str:
        """The gate into the run's history: what it refuses is in no commit that sdd keeps."""
        git, start = self._git, self._dispatch.commit
        known = [*filter(None, (start, self._dispatch.merging))]
        work.side_commits = [c for c in work.side_commits if not refused_in_history(git, c, known)]
        if found := refused_in_files(git, work.tree, known):
            work.tree, work.head = without(git, work.tree, found), start
            advice = dict.fromkeys(_NO_SECRETS if file.masks else _NO_LARGE_FILES for file in found)
            return " ".join((f"{'; '.join(map(str, found[:10]))}.", *advice))
        if commits and work.head != start:
            work.head = self._with_safe_messages(work.head, known)
            if found := refused_in_history(git, work.head, known):
                work.head = start
                work.notices.append(f"the agent's commits were made into one, as in one {found[0]}")
        return ""

    def _with_safe_messages(self, head: Commit, known: list[Commit]) -> Commit:
        """Copies the agent's commits from the first whose message is unsafe or not signed off."""
        git, copies = self._git, dict[Commit, Commit]()
        format = "--format=%H%n%P%n%an%n%ae%n%aI%n%B"
        log = git("log", "-z", "--reverse", "--topo-order", format, head, "--not", *known, "--")
        for entry in nul_split(log):
            commit, parents, name, email, date, message = entry.split("\n", 5)
            safe = to_os(self._tree.origin.sign_off.apply(inert(mask(from_os(message)))))
            if safe != message or copies.keys() & parents.split():
                author = git.using(
                    GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=date
                )
                onto = (word for one in parents.split() for word in ("-p", copies.get(one, one)))
                files = f"{commit}^{{tree}}"
                copies[commit] = author("commit-tree", "--no-gpg-sign", *onto, files, stdin=safe)
        return copies.get(head, head)

    def _snapshot(self, work: Work) -> Commit:
        if work.tree == self._git.tree_of(self._dispatch.commit):
            return self._dispatch.commit
        return self._git.snapshot_commit(work.tree, self._dispatch.base, "The change")

    def _remove_secret_paths(self, work: Work, secret: Collection[str]) -> None:
        start = self._dispatch.commit
        adds = ("log", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "-c")
        added = nul_split(self._git(*adds, f"{start}..{work.head}", "--"))
        if found := [path for path in added if is_within(path, secret)]:
            self._tree.unstage(found)
            work.tree = self._git("write-tree")
            work.head = self._git.maybe("merge-base", start, work.head) or start
            work.notices.append("the agent added copied files to git; they were taken out")

    async def _repair_history(self, work: Work) -> None:
        """The agent amended, rebased or reset. What it left goes on top of where it started."""
        start, base = self._dispatch.commit, self._dispatch.base or self._dispatch.commit
        message = "The agent's work, before its history was repaired"
        work.side_commits.append(theirs := self._git.snapshot_commit(work.tree, work.head, message))
        fork = self._git.maybe("merge-base", start, theirs)
        detail = "rewrote commits that were already recorded"
        if fork and not self._git.is_ancestor(base, fork):
            # Its files lack earlier tasks' work, so only what it changed is taken.
            detail, work.conflicted = f"reset below its base {base[:7]}", True
            work.tree, _ = await merged_tree(self._tree, start, theirs)
        work.head = start
        work.notices.append(
            f"the agent {detail}; its files were put on top of {start[:7]} and go to review"
        )

    async def _commit(self, work: Work, unmerged: Commit | None) -> str:
        """Moves `work.head` to a commit of its files, or returns why a hook refused."""
        message, rejection = self._dispatch.message or "Work by sdd", ""
        # A hook that rewrites files passes or fails; either way its changes are staged once more.
        for _ in range(2):
            if not (unmerged or work.tree != self._git.tree_of(work.head)):
                return ""
            parents = [work.head, *([unmerged] if unmerged else [])]
            if not self._hooks.exist():
                work.head = await commit_tree(self._tree, work.tree, parents, message)
                return ""
            done = await self._hooks.commit(work.head, unmerged, message)
            after = await self._tree.read_work(work.head, message, self._dispatch.briefing.unkept)
            work.tree = after.tree
            if done.code == 0 and after.head != work.head:
                work.head, unmerged = await signed(self._tree, after.head, parents), None
            detail = done.output.strip()[-3000:] if done.code is not None else "(it timed out)"
            rejection = f"`git commit` said: {detail}"
        if unmerged or work.tree != self._git.tree_of(work.head):
            return rejection if done.code != 0 else "A commit hook changes files on every commit."
        return ""

    def _conflict_markers(self, work: Work) -> str:
        if not (self._dispatch.merging or work.conflicted or self._dispatch.leftover):
            return ""
        since, pattern = self._dispatch.base or self._dispatch.commit, "-G^(<<<<<<<|>>>>>>>) "
        marked = set(self._git.changed_paths(since, work.tree, pattern))
        if merging := self._dispatch.merging:  # a marker that either side had is no conflict
            marked &= set(self._git.changed_paths(merging, work.tree, pattern))
        return f"Conflict markers remain: {', '.join(sorted(marked))}" if marked else ""

    def _absolute_path_problem(self, work: Work) -> str:
        """Rejects files that hold the pool's path: they pass checks here, but in no clone."""
        pattern = re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", f"{self._pool}/")
        found = self._git.changed_paths(self._dispatch.commit, work.tree, f"-G{pattern}")
        if not found:
            return ""
        return (
            f"These hold the absolute path of the working folder, which no clone has: "
            f"{one_line(', '.join(found), 300)}. Use relative paths, or delete what is only output."
        )


async def merged_tree(tree: PrivateTree, ours: Commit, theirs: Commit) -> tuple[str, list[str]]:
    """Merges in the working tree. Returns the tree, with conflict markers, and the conflicts."""
    await tree.check_out(ours, ours)
    conflicts, refusal = await tree.merge(theirs)
    if refusal:
        raise Paused(f"git refused to merge {theirs[:7]} into {ours[:7]}: {refusal}")
    tree.git("update-index", "--add", "--remove", "--", *conflicts)
    return tree.git("write-tree"), conflicts


async def commit_tree(tree: PrivateTree, files: str, parents: list[Commit], message: str) -> Commit:
    message = tree.origin.sign_off.apply(message)
    arguments = ("commit-tree", *(word for parent in parents for word in ("-p", parent)), files)
    if not tree.origin.signs:
        return tree.git(*arguments, stdin=to_os(f"{message.strip()}\n"))
    (file := tree.git_dir / "MESSAGE").write_text(f"{message.strip()}\n", "utf-8", "replace")
    done = await tree.git.with_hooks(*arguments, "-S", "-F", str(file), timeout=_SIGNING_SECONDS)
    if done.code != 0:
        raise Paused(f"git could not sign a commit; unlock your key. git said: {done.output}")
    return done.output.split()[-1]


async def signed(tree: PrivateTree, commit: Commit, parents: list[Commit]) -> Commit:
    """Signs the commit if configured. Hooks commit in the sandbox, which has no signing key."""
    if not tree.origin.signs:
        return commit
    message = from_os(tree.git("log", "-1", "--format=%B", commit, "--"))
    return await commit_tree(tree, tree.git.tree_of(commit), parents, message)
