"""What a private repository holds besides its commit: the files of `copy`, and what `setup` made.

They are reused from step to step until an agent or a check touches them, or until a commit changes
a file that `setup` read. Then they are deleted, since no installer undoes an edit, and come back
from a saved copy or from another run of `setup`.
"""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.effects.checkouts.private_tree import PrivateTree
from sdd.effects.checkouts.setup.copies import Copies
from sdd.effects.checkouts.setup.dependencies import dependency_folders
from sdd.effects.checkouts.setup.environment import Environment
from sdd.effects.checkouts.setup.inputs import SetupInputs, is_manifest
from sdd.effects.checkouts.setup.path_rewriting import PathRewriter
from sdd.effects.checkouts.setup.saved import SavedSetups, SetupResult
from sdd.effects.timing import timed
from sdd.git.command import nul_join, nul_split
from sdd.git.status import is_cache
from sdd.system import folders
from sdd.system.processes import Exited

PYTHON = "the Python environment"


class Fidelity(IntEnum):
    """How closely a step's files must match a fresh clone's."""

    LOOSE = 0
    """`setup` has run on the same versions of the files that it reads."""
    STRICT = 1
    """It also saw the same names in the folders that it lists. A commit's own checks need this."""
    EXACT = 2
    """It ran on this very commit, with every file written anew."""


@dataclass(frozen=True)
class SetupFailure:
    command: str
    done: Exited

    def __str__(self) -> str:
        code, output = self.done.code, self.done.output.strip()[-1000:]
        how = "timed out" if code is None else f"failed with exit code {code}"
        return f"the setup command `{self.command}` {how}: {output}"


class InstalledFiles:
    def __init__(
        self,
        tree: PrivateTree,
        copies: Copies,
        environment: Environment,
        rewriter: PathRewriter,
        run: Callable[[str], Awaitable[Exited]],
        saved: SavedSetups,
        borrows_setup: bool,
    ) -> None:
        """With `borrows_setup`, it takes what `setup` made in another private repository."""
        self._saved, self._borrows_setup = saved, borrows_setup
        self.is_restored = False
        """The files are a saved copy, which lacks whatever `setup` did elsewhere."""
        self._tree, self._copies, self._run = tree, copies, run
        self._environment, self._rewriter = environment, rewriter
        self._home = environment.venv.parent
        self.copied: set[str] = set()
        self.installed: set[str] = set()
        self.secret: set[str] = set()
        """What is copied, or installed and ignored. No commit may hold these."""
        self.folders: set[str] = set()
        """The folders that `setup` made. They are kept even if empty."""
        self.failure: SetupFailure | None = None
        self.setup: tuple[str, ...] = ()
        self._installed_at: Commit | None = None
        self._install: Path | None = None
        """The writer's install that stands in for the user's dependencies."""
        self._inputs: SetupInputs | None = None
        self._versions: dict[str, str] = {}
        self._rewrites: tuple[Commit, list[str]] | None = None

    def are_exact(self, commit: Commit) -> bool:
        """Whether a fresh clone of `commit` would get exactly these installed files."""
        return not self.setup or self._installed_at == commit

    def serve(self, commit: Commit, setup: tuple[str, ...], fidelity: Fidelity) -> bool:
        if (self.setup, self._install) != (setup, self._install_for(commit, setup)):
            return False
        if not self._installed_at:
            return False
        if self._installed_at == commit or not self._inputs:
            return True
        changes = self._changes(self._installed_at, commit)
        rewritten = self._rewrites[1] if self._rewrites else ()
        if self.failure or any(path in changes for path in rewritten):
            return False
        return not _affect(changes, self._inputs, fidelity)

    def _changes(self, older: Commit, newer: Commit) -> dict[str, str]:
        listed = self._tree.git.remembered("diff-tree", "-r", "-z", "--name-status", older, newer)
        output = nul_split(listed)
        return dict(zip(output[1::2], output[::2], strict=True))

    def edited(self) -> list[str]:
        """Returns the installed files that changed. Any change marks the installation as stale."""
        if edited := [name for name, was in self._versions.items() if self._version(name) != was]:
            self._installed_at = None
            self._saved.are_wanted = True  # whatever did this is likely to do it again
        return edited

    def adopt(self, edited: list[str]) -> set[str]:
        """Counts edited manifests and top-level files from `setup` as work, and returns them."""
        own = (name for name in edited if "/" not in name or is_manifest(name))
        self.installed -= (work := self.installed.intersection(own) - self.secret)
        self._tree.excluded -= work
        return work

    async def keep_install(self, edited: list[str], base: Commit | None, files: str) -> list[str]:
        """Keeps what a writer installed for a changed manifest. Returns where it installed."""
        tree, installs = self._tree, self._copies.installs
        if self.setup or not (installs and installs.changes_manifest(base, files)):
            return []
        present = dependency_folders(tree.path, await tree.status(excluded_too=True))
        changed = [name for name in present if name in edited or name not in self.copied]
        changed += [PYTHON] if PYTHON in edited else []
        if changed:
            venv = [self._environment.venv] if self._environment.venv.exists() else []
            installs.keep(self._home, [*(tree.path / name for name in present), *venv])
        return changed

    def _install_for(self, commit: Commit, setup: tuple[str, ...]) -> Path | None:
        installs = self._copies.installs
        return installs.for_commit(commit) if installs and not setup else None

    def discard(self) -> None:
        """Forgets the installed files, so the next reset removes them. Unchanged copies stay."""
        same = {name for name in self.copied if self._version(name) == self._versions.get(name)}
        self.copied, self.installed, self.folders = set() if self._install else same, set(), set()
        self._tree.excluded, self._installed_at = set(self.copied), None

    async def make(
        self, commit: Commit, setup: tuple[str, ...], fidelity: Fidelity, may_restore: bool
    ) -> None:
        """Copies files and runs `setup`. The tree must hold only `commit` and earlier copies."""
        tree = self._tree
        self.setup, self.failure, self._inputs, self._rewrites = setup, None, None, None
        self._environment.make_python(tree.git, self._rewriter, bool(setup))
        self._install = self._install_for(commit, setup)
        if self._install and self._copies.installs:
            restored = self._copies.installs.restore(self._install, self._home)
            self.copied |= {
                str(p.relative_to(tree.path)) for p in restored if tree.path in p.parents
            }
        await self._copy_files()
        tree.reset_template()
        saved = await self._restore(commit, fidelity) if setup and may_restore else None
        self.is_restored = saved is not None
        if setup and not saved:
            before = {name: self._version(name) for name in (*self.copied, PYTHON)}
            await self._run_setup()
            if self._saved.are_wanted and not (self.failure or self._rewrites):
                edited = [name for name, was in before.items() if self._version(name) != was]
                await self._save(commit, fidelity == Fidelity.EXACT, edited)
        self.secret |= self.copied
        tree.excluded = self.copied | self.installed
        self._versions = {name: self._version(name) for name in (*tree.excluded, PYTHON)}
        self._installed_at = saved.commit if saved else commit

    async def _save(self, commit: Commit, was_fresh: bool, edited: list[str]) -> None:
        """`edited` is what was there before `setup`, and has been changed by it."""
        assert self._inputs, "_run_setup() sets it"
        tree, venv = self._tree, self._environment.venv
        result = SetupResult(
            setup=self.setup,
            commit=commit,
            inputs=self._inputs,
            was_fresh=was_fresh,
            installed=frozenset(self.installed),
            ignored=frozenset(self.secret),
            folders=frozenset(self.folders),
        )
        own = (venv if name == PYTHON else tree.path / name for name in (*self.installed, *edited))
        beside = (p for p in tree.path.parent.iterdir() if p != tree.path and not p.is_symlink())
        await self._saved.save(result, self._home, (*own, *beside, tree.template))

    async def _restore(self, commit: Commit, fidelity: Fidelity) -> SetupResult | None:
        def fits(result: SetupResult) -> bool:
            if result.setup != self.setup:
                return False
            if fidelity == Fidelity.EXACT:
                return result.commit == commit and result.was_fresh
            return not _affect(self._changes(result.commit, commit), result.inputs, fidelity)

        if not (result := await self._saved.restore(self._home, fits, self._borrows_setup)):
            return None
        for name in result.folders:
            (self._tree.path / name).mkdir(parents=True, exist_ok=True)
        self._inputs, self.folders = result.inputs, set(result.folders)
        self.installed, self.secret = set(result.installed), set(result.ignored)
        return result

    def apply_rewrites(self) -> bool:
        """Reapplies `setup`'s changes to tracked files, so checks see them as in a fresh clone."""
        if not self._rewrites:
            return False
        source, paths = self._rewrites
        restore = ("restore", f"--source={source}", "--pathspec-from-file=-", "--pathspec-file-nul")
        self._tree.git("--literal-pathspecs", *restore, stdin=nul_join(paths))
        return True

    def _version(self, name: str) -> str:
        if name == PYTHON:
            return folders.fingerprint(self._environment.venv)
        if (path := self._tree.path / name).is_symlink() and name in self.copied:
            return str(path.readlink())
        return folders.fingerprint(path) if path.is_dir() else self._tree.version_of(name)

    async def _copy_files(self) -> None:
        copies, root = self._copies, self._tree.origin.git.cwd
        for name in await copies.names():
            target = self._tree.path / name
            if os.path.lexists(target) or not (root / name).exists():
                continue
            if tracked := copies.tracked_target(name):  # a copy would not follow the agents' edits
                target.parent.mkdir(parents=True, exist_ok=True)
                target.symlink_to(os.path.relpath(self._tree.path / tracked, target.parent))
            else:
                folders.copy(root / name, target)
                self._rewriter.repoint_copied(root / name, target)
            self.copied.add(name)

    async def _run_setup(self) -> None:
        tree = self._tree
        tree.rebuild_agent_git()
        self._inputs = SetupInputs(tree.path, nul_split(tree.git("ls-files", "-z")), self.setup)
        for command in self.setup:
            with timed("setup", command):
                done = await self._run(command)
            if done.code != 0:
                self.failure = SetupFailure(command, done)
                break
        self._inputs.finish()
        tree.save_template()
        await tree.git.in_thread("update-index", "-q", "--refresh")

        tree.excluded = set(self.copied)
        status, extra = await tree.status_with_submodules(), await tree.extra_paths()
        whole = {n for n in extra if is_cache(n) or (tree.path / n / "pyvenv.cfg").exists()}
        untracked, ignored = (
            {name.rstrip("/") for name in names if not folders.is_within(name, whole)}
            for names in (status.untracked, status.ignored)
        )
        made = {name for name in untracked | ignored | whole if "__pycache__" not in name}
        self.installed = made - self.copied
        self.secret = self.installed - untracked
        self.folders = {
            Path(folder).relative_to(tree.path).as_posix()
            for name in extra
            if not folders.is_within(name, made | self.copied)
            for folder, _, _ in os.walk(tree.path / name)
        }
        if rewritten := (await tree.status()).unstaged:
            self._rewrites = await tree.snapshot("After setup"), rewritten


def _affect(changes: dict[str, str], inputs: SetupInputs, fidelity: Fidelity) -> bool:
    """`changes` has git's status letter for each path."""
    strict = fidelity >= Fidelity.STRICT
    return any(inputs.include(path, status != "D", strict) for path, status in changes.items())
