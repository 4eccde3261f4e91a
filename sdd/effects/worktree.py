"""A pooled worktree: a cache that shows any commit, and in which agents and checks run."""

import glob
import hashlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from fnmatch import fnmatch
from pathlib import Path

from pydantic import BaseModel, ValidationError

from sdd.domain.errors import UsageError
from sdd.domain.model import Commit, digest
from sdd.domain.steps import Dispatch
from sdd.domain.text import one_line
from sdd.effects.commit import Collected, Committer
from sdd.effects.config import Config
from sdd.effects.git import nul_split
from sdd.effects.repository import Repository
from sdd.effects.shell import Shell
from sdd.effects.submodules import Submodules
from sdd.effects.tree import Scan, Tree, is_litter
from sdd.system.faults import fault_points
from sdd.system.files import write_atomically
from sdd.system.rights import COMMITTER

# Setup runs again when one of these differs from the commit at which it last ran.
_MANIFESTS = (
    *("*.lock", "*-lock.*", "package.json", "pyproject.toml", "requirements*.txt", "setup.*"),
    *("go.mod", "Cargo.toml", "Gemfile", "composer.json", "pom.xml", "*.gradle*", "*.csproj"),
)


class Memo(BaseModel):
    """What a later process must know about this worktree."""

    writing: str | None = None
    """The dispatch whose work the files may hold."""
    copied: list[str] = []
    installed: list[str] = []
    provided: dict[str, str] = {}
    """The versions in which `copy` and `setup` left the files that agents are apt to edit."""
    setup: tuple[str, ...] = ()
    setup_at: Commit | None = None
    setup_failure: str = ""
    check_litter: set[str] = set()
    """What the checks leave behind. A judge that runs them has not edited."""
    check_rewrites: set[str] = set()
    """The same for tracked files, such as a stale lock file, each with what it becomes."""

    @classmethod
    def read(cls, path: Path) -> "Memo | None":
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):  # the cache is not synced to disk
            return None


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
        self._exists, self._memo = memo is not None, memo or Memo()
        self._tree = Tree(path, self._memo.copied + self._memo.installed)
        self._clean_at: Commit | None = None
        self._collected = self._copied = False
        if self._exists:
            self._clear_locks("**/*.lock")

    @property
    def setup_failure(self) -> str:
        return self._memo.setup_failure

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
        if ref := self._memo.writing:
            message = "Work of an interrupted dispatch"
            await self._submodules.keep_work(message)
            await self._scan_work()
            with fault_points(f"salvage {self.path.name}"):
                self._repository.git("update-ref", ref, await self._tree.snapshot(message))
            self._remember(writing=None)

    async def show(self, commit: Commit, setup: tuple[str, ...]) -> None:
        if self._collected and self._memo.writing:  # the flow went on, so the result is recorded
            self._remember(writing=None)
        await self.salvage()
        if not self._exists or not self.path.exists():
            await self._create(commit)
        elif self._clean_at is None:
            await self._restore(commit, await self._scan_after_child())
        elif self._clean_at != commit:
            await self._reset(commit)
        self._clean_at = None
        self._copy_files()
        if setup and self._needs_setup(commit, setup):
            await self._run_setup(commit, setup)
        self._clean_at = commit

    @asynccontextmanager
    async def checking(self, commit: Commit, setup: tuple[str, ...]) -> AsyncIterator[None]:
        await self.show(commit, setup)
        self._clean_at = None
        yield
        scan = await self._scan_after_child()
        litter = self._memo.check_litter.union(scan.untracked, scan.ignored)
        rewrites = self._memo.check_rewrites.union(map(self._version_of, scan.changed))
        if (litter, rewrites) != (self._memo.check_litter, self._memo.check_rewrites):
            self._remember(check_litter=litter, check_rewrites=rewrites)
        self._note_provided(self._memo.provided)  # checks may write to a copied database
        await self._restore(commit, scan)

    async def undo_judge(self, commit: Commit) -> str:
        """Puts `commit` back, and says what the judge had changed."""
        self._clean_at = None
        scan = await self._scan_after_child()
        edited = [p for p in scan.changed if self._version_of(p) not in self._memo.check_rewrites]
        edited += [p for p in scan.untracked if p not in self._memo.check_litter]
        self._renew(self._edited_provisions())
        await self._restore(commit, scan)
        return ", ".join(["HEAD"] * (scan.head != commit) + edited[:10])

    def _version_of(self, name: str) -> str:
        if not (self.path / name).is_file():
            return digest(name)
        with (self.path / name).open("rb") as file:
            return digest(name, hashlib.file_digest(file, "sha256").hexdigest())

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
        self._remember(writing=ref)
        self._collected = False
        return partial is not None

    async def collect(self, dispatch: Dispatch) -> Collected:
        await self._submodules.keep_work(dispatch.message)
        edited = self._edited_provisions()
        # What setup made and the writer changed, such as a lock file, is work. A copy never is.
        if adopted := edited.difference(self._memo.copied):
            self._remember(installed=[name for name in self._memo.installed if name not in adopted])
        scan = await self._scan_work()
        self._detach(scan)
        committer = Committer(self._tree, dispatch, self._config.check_timeout)
        collected, scan = await committer.collect(scan, secret=self._memo.copied)
        self._renew(edited)
        unkept = sorted(edited - adopted) + [
            path
            for path in self._stale(scan)
            if path not in self._memo.check_litter and not is_litter(path)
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
        self._memo, self._tree, self._copied = Memo(), Tree(self.path), False
        await self._reset(commit)
        self._remember()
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

    def _note_provided(self, names: Iterable[str]) -> None:
        files = (name for name in names if (self.path / name).is_file())
        if versions := {name: self._version_of(name) for name in files}:
            self._remember(provided=self._memo.provided | versions)

    def _edited_provisions(self) -> set[str]:
        return {name for name, was in self._memo.provided.items() if self._version_of(name) != was}

    def _renew(self, edited: set[str]) -> None:
        """Has the next step start from what `copy` and `setup` provide, and not from an edit."""
        if edited:
            kept = {name: was for name, was in self._memo.provided.items() if name not in edited}
            self._remember(provided=kept, setup_at=None)
            self._copied = False

    def _copy_files(self) -> None:
        patterns = (*self._config.copy_files, *map(glob.escape, self._repository.local_hooks))
        if not patterns or (self._copied and self._has(self._memo.copied)):
            return
        root, copied = self._repository.root, []
        for source in _matching(root, patterns):
            name = str(source.relative_to(root))
            if self._tree.git("--literal-pathspecs", "ls-files", "--", name):
                continue  # the commit's own version counts
            copied.append(name)
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            if source.is_file():
                shutil.copy2(source, self.path / name)
            elif name not in self._memo.copied or not self._has([name]):
                shutil.rmtree(self.path / name, ignore_errors=True)
                shutil.copytree(source, self.path / name, symlinks=True)
        self._remember(copied=self._present({*self._memo.copied, *copied}))
        self._note_provided(copied)
        self._copied = True

    def _present(self, names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if os.path.lexists(self.path / name))

    def _has(self, names: list[str]) -> bool:
        """An agent's `git clean -x` takes what was copied and installed along."""
        return len(self._present(names)) == len(names)

    def _needs_setup(self, commit: Commit, setup: tuple[str, ...]) -> bool:
        memo = self._memo
        if memo.setup != setup or memo.setup_at is None or not self._has(memo.installed):
            return True
        if memo.setup_at == commit:
            return False
        changed = self._tree.git("diff-tree", "-r", "-z", "--name-only", memo.setup_at, commit)
        return bool(memo.setup_failure) or any(map(_is_manifest, nul_split(changed)))

    async def _run_setup(self, commit: Commit, setup: tuple[str, ...]) -> None:
        failure = await self._shell.set_up(setup, self.path)
        scan = await self._tree.scan()
        made = {path.rstrip("/") for path in scan.untracked + scan.ignored}
        installed = self._present({*self._memo.installed, *made})
        self._remember(setup=setup, setup_at=commit, setup_failure=failure, installed=installed)
        own = (name for name in scan.untracked if "/" not in name or _is_manifest(name))
        self._note_provided((*self._memo.provided, *own))
        if scan.changed:
            await self._reset(commit)

    def retry_setup(self) -> None:
        self._remember(setup_at=None)

    def _remember(self, **changes: object) -> None:
        self._memo = self._memo.model_copy(update=changes)
        self._tree.foreign = {*self._memo.copied, *self._memo.installed}
        write_atomically(self._memo_file, self._memo.model_dump_json())


def _is_manifest(path: str) -> bool:
    return any(fnmatch(path.rpartition("/")[2], pattern) for pattern in _MANIFESTS)


def _matching(root: Path, patterns: Iterable[str]) -> Iterator[Path]:
    for pattern in patterns:
        if not (parts := Path(pattern).parts) or parts[0] == "/" or ".." in parts:
            raise UsageError(f"`copy` takes paths inside the repository, and not {pattern!r}")
        yield from root.glob(pattern)
