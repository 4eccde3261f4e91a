"""A pooled worktree: a cache that shows any commit, and in which agents and checks run."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from sdd.domain.model import Commit, digest
from sdd.domain.steps import Dispatch
from sdd.domain.text import one_line
from sdd.effects.commit import Collected, Committer
from sdd.effects.config import Config
from sdd.effects.git import nul_split
from sdd.effects.memo import Memo, MemoFile
from sdd.effects.provisions import Provisions
from sdd.effects.repository import Repository
from sdd.effects.shell import Shell
from sdd.effects.submodules import Submodules
from sdd.effects.tree import Scan, Tree, is_litter
from sdd.system.faults import fault_points
from sdd.system.rights import COMMITTER


class Worktree:
    rights = COMMITTER

    def __init__(
        self, path: Path, repository: Repository, refs: str, config: Config, shell: Shell
    ) -> None:
        self.path, self._repository, self._refs = path, repository, refs
        self._config, self._shell = config, shell
        self._memo_file = path.with_suffix(".json")
        self._submodules = Submodules(repository.common_dir, refs, path, config.check_timeout)
        memo = Memo.read(self._memo_file) if self._is_linked() else None
        self._exists = memo is not None
        self._start_from(memo or Memo())
        self._clean_at: Commit | None = None
        self._collected = False
        if self._exists:
            self._clear_locks("**/*.lock")

    def _start_from(self, memo: Memo) -> None:
        self._tree = Tree(self.path)
        self._memo = MemoFile(self._tree, memo)
        self._provisions = Provisions(
            self._tree, self._memo, self._repository, self._config, self._shell
        )

    @property
    def setup_failure(self) -> str:
        return self._memo.now.setup_failure

    def _is_linked(self) -> bool:
        if not (self.path / ".git").is_file():
            return False
        home = Tree(self.path).git.maybe("rev-parse", "--path-format=absolute", "--git-common-dir")
        return home == str(self._repository.common_dir)

    def _clear_locks(self, pattern: str = "*.lock") -> None:
        """Only between children, when any lock in here is a dead process's."""
        for lock in self._tree.git_dir.glob(pattern):
            lock.unlink(missing_ok=True)

    async def _scan_after_child(self) -> Scan:
        self._clear_locks()
        return await self._tree.scan()

    async def _scan_work(self) -> Scan:
        """Moves aside any `.git` that a scaffolder made, which keeps its files out of a commit."""
        while (scan := await self._scan_after_child()).nested:
            for folder in scan.nested:
                home = tempfile.mkdtemp(prefix="nested-", dir=self.path.parent)
                (self.path / folder / ".git").rename(Path(home, "git"))
        return scan

    async def salvage(self) -> None:
        """Snapshots what a writer left, in case its dispatch has to be taken up again."""
        if ref := self._memo.now.writing:
            message = "Work of an interrupted dispatch"
            await self._submodules.keep_work(message)
            await self._scan_work()
            with fault_points(f"salvage {self.path.name}"):
                self._repository.git("update-ref", ref, await self._tree.snapshot(message))
            self._memo.change(writing=None)

    async def show(self, commit: Commit, setup: tuple[str, ...]) -> None:
        if (
            self._collected and self._memo.now.writing
        ):  # the flow went on, so the result is recorded
            self._memo.change(writing=None)
        await self.salvage()
        if not self._exists or not self.path.exists():
            await self._create(commit)
        elif self._clean_at is None:
            await self._restore(commit, await self._scan_after_child())
        elif self._clean_at != commit:
            await self._reset(commit)
        self._clean_at = None
        if await self._provisions.provide(commit, setup):
            await self._reset(commit)
        self._clean_at = commit

    @asynccontextmanager
    async def checking(self, commit: Commit, setup: tuple[str, ...]) -> AsyncIterator[None]:
        await self.show(commit, setup)
        self._clean_at = None
        yield
        scan = await self._scan_after_child()
        litter = self._memo.now.check_litter.union(scan.untracked, scan.ignored)
        rewrites = self._memo.now.check_rewrites.union(map(self._tree.version_of, scan.changed))
        if (litter, rewrites) != (self._memo.now.check_litter, self._memo.now.check_rewrites):
            self._memo.change(check_litter=litter, check_rewrites=rewrites)
        self._provisions.accept_changes()  # checks may write to a copied database
        await self._restore(commit, scan)

    async def undo_judge(self, commit: Commit) -> str:
        """Puts `commit` back, and says what the judge had changed."""
        self._clean_at = None
        scan = await self._scan_after_child()
        edited = [
            p for p in scan.changed if self._tree.version_of(p) not in self._memo.now.check_rewrites
        ]
        edited += [p for p in scan.untracked if p not in self._memo.now.check_litter]
        self._provisions.renew(self._provisions.edited())
        await self._restore(commit, scan)
        return ", ".join(["HEAD"] * (scan.head != commit) + edited[:10])

    async def begin(self, key: str, dispatch: Dispatch) -> bool:
        """Readies the files for a writer. True if they hold an interrupted attempt's work."""
        await self.show(dispatch.commit, dispatch.site.setup)
        git, self._clean_at = self._tree.git, None
        ref = f"{self._refs}/partial/{digest(key, dispatch.essence())}"
        partial = git.commit_of(ref)
        if snapshot := partial or dispatch.leftover:
            await self._reset(snapshot)
            git("reset", "-q", git.commit_of(f"{snapshot}^") or dispatch.commit, "--")
        elif dispatch.merging and not git.is_ancestor(dispatch.merging, dispatch.commit):
            merge = ("merge", "--no-ff", "--no-commit", dispatch.merging)
            await git.with_hooks(*merge, timeout=self._config.check_timeout)
        self._memo.change(writing=ref)
        self._collected = False
        return partial is not None

    async def collect(self, dispatch: Dispatch) -> Collected:
        await self._submodules.keep_work(dispatch.message)
        edited = self._provisions.edited()
        adopted = self._provisions.give_up(edited)
        scan = await self._scan_work()
        self._detach(scan)
        committer = Committer(self._tree, dispatch, self._config.check_timeout)
        collected, scan = await committer.collect(scan, secret=self._memo.now.copied)
        self._provisions.renew(edited)
        unkept = sorted(edited - adopted) + [
            path
            for path in self._stale(scan)
            if path not in self._memo.now.check_litter and not is_litter(path)
        ]
        if unkept:
            names = one_line(", ".join(unkept), 300)
            collected.notices.append(f"changes to ignored or copied files are not kept: {names}")
        if not scan.dirty and not collected.leftover:
            await self._restore(collected.head, scan)
        self._collected = True
        return collected

    async def merge(self, tip: Commit, head: Commit, message: str) -> tuple[Commit | None, str]:
        await self.show(tip, ())
        git, self._clean_at = self._tree.git, None
        merge = ("merge", "--ff", "--commit", "--no-squash", "--no-edit", "-m", message, head)
        done = await git.with_hooks(*merge, timeout=self._config.check_timeout)
        if done.code == 0:
            return git("rev-parse", "HEAD"), ""
        conflicts = nul_split(git("diff", "-z", "--name-only", "--diff-filter=U"))
        await self._reset(tip)
        if conflicts:
            return None, f"conflicts in {', '.join(conflicts)}"
        return None, f"`git merge` said: {done.output.strip()[-1000:]}"

    async def _create(self, commit: Commit) -> None:
        self._memo_file.unlink(missing_ok=True)
        shutil.rmtree(self.path, ignore_errors=True)
        with fault_points(f"worktree {self.path.name}"):
            add = ("worktree", "add", "--force", "--force", "--detach", "--no-checkout")
            self._repository.git(*add, str(self.path), commit)
        self._start_from(Memo())
        await self._reset(commit)
        self._memo.change()
        self._exists = True

    async def _reset(self, commit: Commit) -> None:
        await self._tree.git.in_thread("reset", "-q", "--hard", commit, "--")
        await self._submodules.update()

    def _detach(self, scan: Scan) -> None:
        """If an agent checked out a branch, sdd's own commits and resets must not move it."""
        if scan.on_branch and scan.head:
            self._tree.git("update-ref", "--no-deref", "HEAD", scan.head)

    async def _restore(self, commit: Commit, scan: Scan) -> None:
        """Leaves only `commit`, and the dependencies and caches that are slow to make again."""
        self._detach(scan)
        for unfinished in ("rebase-merge", "rebase-apply", "sequencer"):  # a reset leaves these
            shutil.rmtree(self._tree.git_dir / unfinished, ignore_errors=True)
        self._tree.remove(scan.untracked + self._stale(scan))
        if scan.changed or scan.head != commit:
            await self._reset(commit)
        self._clean_at = commit

    def _stale(self, scan: Scan) -> list[str]:
        return [path for path in scan.ignored if set(self._config.keep).isdisjoint(path.split("/"))]

    def retry_setup(self) -> None:
        self._memo.change(setup_at=None)
