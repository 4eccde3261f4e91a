"""What a worktree needs besides its commit: the files of `copy`, and what `setup` installs."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.model import Commit
from sdd.effects.config import Config
from sdd.effects.git import nul_split
from sdd.effects.memo import MemoFile
from sdd.effects.repository import Repository
from sdd.effects.shell import Shell
from sdd.effects.tree import Tree

# Setup runs again when one of these differs from the commit at which it last ran.
_MANIFESTS = (
    *("*.lock", "*-lock.*", "package.json", "pyproject.toml", "requirements*.txt", "setup.*"),
    *("go.mod", "Cargo.toml", "Gemfile", "composer.json", "pom.xml", "*.gradle*", "*.csproj"),
)


class Provisions:
    def __init__(
        self, tree: Tree, memo: MemoFile, repository: Repository, config: Config, shell: Shell
    ) -> None:
        self._tree, self._memo, self._repository = tree, memo, repository
        self._config, self._shell, self._copied = config, shell, False

    async def provide(self, commit: Commit, setup: tuple[str, ...]) -> bool:
        """True if setup changed tracked files."""
        self._copy_files()
        return (
            bool(setup)
            and self._needs_setup(commit, setup)
            and await self._run_setup(commit, setup)
        )

    def accept_changes(self) -> None:
        self._note_versions(self._memo.now.provided)

    def give_up(self, edited: set[str]) -> set[str]:
        """What setup made and a writer changed, such as a lock file, is work. A copy never is."""
        memo = self._memo.now
        if work := edited.difference(memo.copied):
            self._memo.change(installed=[name for name in memo.installed if name not in work])
        return work

    def _note_versions(self, names: Iterable[str]) -> None:
        files = (name for name in names if (self._tree.path / name).is_file())
        if versions := {name: self._tree.version_of(name) for name in files}:
            self._memo.change(provided=self._memo.now.provided | versions)

    def edited(self) -> set[str]:
        return {
            name
            for name, was in self._memo.now.provided.items()
            if self._tree.version_of(name) != was
        }

    def renew(self, edited: set[str]) -> None:
        """Has the next step start from what `copy` and `setup` provide, and not from an edit."""
        if edited:
            kept = {
                name: was for name, was in self._memo.now.provided.items() if name not in edited
            }
            self._memo.change(provided=kept, setup_at=None)
            self._copied = False

    def _copy_files(self) -> None:
        patterns = (*self._config.copy_files, *map(glob.escape, self._repository.local_hooks))
        if not patterns or (self._copied and self._has(self._memo.now.copied)):
            return
        root, copied = self._repository.root, []
        for source in _matching(root, patterns):
            name = str(source.relative_to(root))
            if self._tree.git("--literal-pathspecs", "ls-files", "--", name):
                continue  # the commit's own version counts
            copied.append(name)
            (self._tree.path / name).parent.mkdir(parents=True, exist_ok=True)
            if source.is_file():
                shutil.copy2(source, self._tree.path / name)
            elif name not in self._memo.now.copied or not self._has([name]):
                shutil.rmtree(self._tree.path / name, ignore_errors=True)
                shutil.copytree(source, self._tree.path / name, symlinks=True)
        self._memo.change(copied=self._present({*self._memo.now.copied, *copied}))
        self._note_versions(copied)
        self._copied = True

    def _present(self, names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if os.path.lexists(self._tree.path / name))

    def _has(self, names: list[str]) -> bool:
        """An agent's `git clean -x` takes what was copied and installed along."""
        return len(self._present(names)) == len(names)

    def _needs_setup(self, commit: Commit, setup: tuple[str, ...]) -> bool:
        memo = self._memo.now
        if memo.setup != setup or memo.setup_at is None or not self._has(memo.installed):
            return True
        if memo.setup_at == commit:
            return False
        changed = self._tree.git("diff-tree", "-r", "-z", "--name-only", memo.setup_at, commit)
        return bool(memo.setup_failure) or any(map(_is_manifest, nul_split(changed)))

    async def _run_setup(self, commit: Commit, setup: tuple[str, ...]) -> bool:
        failure = await self._shell.set_up(setup, self._tree.path)
        scan = await self._tree.scan()
        made = {path.rstrip("/") for path in scan.untracked + scan.ignored}
        installed = self._present({*self._memo.now.installed, *made})
        self._memo.change(setup=setup, setup_at=commit, setup_failure=failure, installed=installed)
        own = (name for name in scan.untracked if "/" not in name or _is_manifest(name))
        self._note_versions((*self._memo.now.provided, *own))
        return bool(scan.changed)


def _is_manifest(path: str) -> bool:
    return any(fnmatch(path.rpartition("/")[2], pattern) for pattern in _MANIFESTS)


def _matching(root: Path, patterns: Iterable[str]) -> Iterator[Path]:
    for pattern in patterns:
        if not (parts := Path(pattern).parts) or parts[0] == "/" or ".." in parts:
            raise UsageError(f"`copy` takes paths inside the repository, and not {pattern!r}")
        yield from root.glob(pattern)
