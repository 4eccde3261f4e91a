"""Turns whatever a writer did into commits on top of where it started."""

from collections.abc import Collection
from dataclasses import dataclass, field

from sdd.domain.model import Commit
from sdd.domain.steps import Dispatch
from sdd.effects.tree import Scan, Tree
from sdd.system.faults import fault_points
from sdd.system.files import require_room


@dataclass
class Collected:
    head: Commit
    leftover: Commit | None = None
    rejection: str = ""
    notices: list[str] = field(default_factory=list)
    strays: list[Commit] = field(default_factory=list)
    """Commits of the agent's that `head` does not hold. They are kept all the same."""


class Committer:
    def __init__(self, tree: Tree, dispatch: Dispatch, timeout: float) -> None:
        self._tree, self._git, self._dispatch, self._timeout = tree, tree.git, dispatch, timeout
        self._collected = Collected(dispatch.commit)

    async def collect(self, scan: Scan, secret: Collection[str] = ()) -> tuple[Collected, Scan]:
        """`secret` names paths that no commit may hold. Returns the scan of what is left, too."""
        start, collected = self._dispatch.commit, self._collected
        if not scan.head or not self._git.is_ancestor(start, scan.head):
            scan = await self._repair_history(scan)
        if secret and self._holds(secret, scan):
            self._git("reset", "-q", "--soft", start)
            self._git("--literal-pathspecs", "reset", "-q", "--", *secret)
            collected.notices.append("the agent added copied files to git; they were taken out")
            scan = await self._tree.scan()

        with fault_points(f"commit {self._dispatch.task}/{self._dispatch.round}"):
            scan = await self._commit(scan)
        collected.head = scan.head or start
        if collected.rejection:
            require_room(self._tree.path)
            collected.leftover = await self._tree.snapshot("Work that could not be committed")
        return collected, scan

    def _holds(self, paths: Collection[str], scan: Scan) -> bool:
        span = f"{self._dispatch.commit}..{scan.head}"
        git = self._git.using(GIT_LITERAL_PATHSPECS="1")
        return bool(git("ls-files", "--", *paths) or git("rev-list", "-1", span, "--", *paths))

    async def _repair_history(self, scan: Scan) -> Scan:
        """The agent amended, rebased or reset. What it left goes on top of where it started."""
        start, base = self._dispatch.commit, self._dispatch.base or self._dispatch.commit
        theirs = await self._tree.snapshot("The agent's work, before its history was repaired")
        self._collected.strays.append(theirs)
        fork = self._git.maybe("merge-base", start, theirs)
        await self._git.in_thread("reset", "-q", "--hard", theirs)
        said = "rewrote commits that were already recorded"
        if fork and not self._git.is_ancestor(base, fork):
            # Its files lack earlier tasks' work, so only what it changed is taken.
            said = f"reset below its base {base[:7]}"
            await self._git.in_thread("reset", "-q", "--hard", start)
            await self._git.with_hooks("merge", "--squash", "--ff", theirs, timeout=self._timeout)
        else:
            self._git("reset", "-q", "--soft", start)
        self._collected.notices.append(
            f"the agent {said}; its files were put on top of {start[:7]} and go to review"
        )
        return await self._tree.scan()

    async def _commit(self, scan: Scan) -> Scan:
        merging = self._dispatch.merging
        unmerged = merging and not self._git.is_ancestor(merging, scan.head or "HEAD")
        if (merging or self._collected.strays) and (marked := await self._conflict_markers(scan)):
            self._collected.rejection = f"Conflict markers remain: {marked}"
            return scan
        if unmerged:
            (self._tree.git_dir / "MERGE_HEAD").write_text(f"{merging}\n")

        # A hook that rewrites files passes or fails; either way its changes are staged once more.
        for _ in range(2):
            if not (scan.dirty or unmerged):
                break
            await self._tree.stage(scan)
            message = ("-m", self._dispatch.message or "Work by sdd")
            done = await self._git.with_hooks("commit", "-q", *message, timeout=self._timeout)
            scan = await (
                self._tree.scan_after_commit(scan) if done.code == 0 else self._tree.scan()
            )
            unmerged = unmerged and done.code != 0
            said = done.output.strip()[-3000:] if done.code is not None else "(it timed out)"
            refused = done.code != 0 and (scan.dirty or unmerged)
            self._collected.rejection = f"`git commit` said: {said}" if refused else ""
        return scan

    async def _conflict_markers(self, scan: Scan) -> str:
        tree = await self._tree.tree_id(scan)
        since = self._dispatch.base or self._dispatch.commit
        pattern = "-G^(<<<<<<<|>>>>>>>) "
        marked = set(self._git("diff-tree", "-r", "--name-only", pattern, since, tree).splitlines())
        if merging := self._dispatch.merging:  # a marker that either side had is the file's own
            marked &= set(
                self._git("diff-tree", "-r", "--name-only", pattern, merging, tree).splitlines()
            )
        return ", ".join(sorted(marked))
