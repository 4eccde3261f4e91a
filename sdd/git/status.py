"""A working tree: what has changed in it, and how to stage or snapshot that."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sdd.domain.frozen import Commit, digest
from sdd.git.command import Git, nul_join, nul_split
from sdd.system import folders

# Caches and build output. Never committed, even if no rule ignores them.
_CACHES = frozenset(
    ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".coverage", ".DS_Store")
) | {"node_modules", ".venv"}
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}
_NO_DATE = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "@0 +0000")
GITLINK = "160000"
WORKSPACES = ".smartpowers/sdd"


def is_cache(path: str) -> bool:
    return not _CACHES.isdisjoint(path.split("/"))


@dataclass
class Status:
    head: Commit | None = None
    on_branch: bool = False
    changed: list[str] = field(default_factory=list)
    """Tracked paths that differ from HEAD."""
    unstaged: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """Ignored paths, and untracked caches and build output."""
    dirty_submodules: list[str] = field(default_factory=list)

    @property
    def nested(self) -> list[str]:
        """Untracked folders that are repositories. git does not look inside them."""
        return [path for path in self.untracked if path.endswith("/")]

    @property
    def dirty(self) -> bool:
        return bool(self.changed or self.untracked)


class WorkingTree:
    _ignore_submodules = "none"

    def __init__(self, path: Path, foreign: Collection[str] = (), git: Git | None = None) -> None:
        self.path = path
        # If an agent deletes `.git`, git must not find and reset a repository in a parent folder.
        self.git = git or Git(path, {"GIT_CEILING_DIRECTORIES": str(path.parent)})
        self.excluded = set(foreign)
        """Untracked paths that are not part of the work. They are never staged or removed."""

    @cached_property
    def git_dir(self) -> Path:
        return Path(self.git("rev-parse", "--absolute-git-dir"))

    async def status(self, excluded_too: bool = False) -> Status:
        output = await self.git.in_thread(
            *("--no-optional-locks", "status", "--porcelain=v2", "-z", "--branch", "--no-renames"),
            *("--no-ahead-behind", "--untracked-files=all", "--ignored=matching"),
            f"--ignore-submodules={self._ignore_submodules}",
        )
        status = Status()
        for entry in nul_split(output):
            kind, rest = entry.split(" ", 1)
            if rest.startswith("branch.oid ") and kind == "#":
                status.head = None if rest.endswith("(initial)") else rest.split()[1]
            elif rest.startswith("branch.head ") and kind == "#":
                status.on_branch = not rest.endswith("(detached)")
            elif kind in _FIELDS_BEFORE_PATH and not self._only_looks_changed(entry):
                status.changed.append(path := entry.split(" ", _FIELDS_BEFORE_PATH[kind])[-1])
                if rest[1] != ".":
                    status.unstaged.append(path)
                if rest[3] == "S" and rest[5:7] != "..":
                    status.dirty_submodules.append(path)
            elif kind in "?!" and (excluded_too or not folders.is_within(rest, self.excluded)):
                is_work = kind == "?" and not is_cache(rest)
                (status.untracked if is_work else status.ignored).append(rest)
        return status

    def _only_looks_changed(self, entry: str) -> bool:
        """Whether a file that git reports as modified has the same bytes as in the index.

        git always reports a file as modified if it was committed before its `eol` or LFS rule.
        """
        if not entry.startswith("1 .M "):
            return False
        *_, staged_mode, mode, _, staged, name = entry.split(" ", 8)
        if mode != staged_mode or not mode.startswith("100"):
            return False
        path, algorithm = self.path / name, "sha1" if len(staged) == 40 else "sha256"
        blob = hashlib.new(algorithm, b"blob %d\0" % path.stat().st_size)
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: blob).hexdigest() == staged

    async def stage(self, status: Status, git: Git | None = None) -> None:
        """Stages the changes, except nested repositories: git would record broken gitlinks."""
        git = git or self.git
        # update-index takes names, where `git add` would walk the whole tree again.
        if names := nul_join(p for p in status.unstaged + status.untracked if not p.endswith("/")):
            add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            await git.in_thread(*add, stdin=names)
        for path in status.dirty_submodules:
            set_gitlink(git, path, await WorkingTree(self.path / path).as_commit(dated=False))

    async def tree_id(self, status: Status) -> str:
        """Writes the current files as a tree, using a temporary index instead of the real one."""
        with self.git.spare_index(self.git_dir / "index") as git:
            await self.stage(status, git)
            return git("write-tree")

    async def snapshot(self, message: str) -> Commit:
        status = await self.status()
        return self.git.snapshot_commit(await self.tree_id(status), status.head, message)

    async def as_commit(self, dated: bool = True) -> Commit:
        return await self.commit_of(await self.status(), dated)

    async def commit_of(self, status: Status, dated: bool = True) -> Commit:
        """HEAD, or a snapshot on top of it. Without a date, the same files give the same id."""
        if status.head and not status.dirty:
            return status.head
        tree = await self.tree_id(status)
        if status.head and tree == self.git.tree_of(status.head):
            return status.head
        git = self.git if dated else self.git.using(**_NO_DATE)
        return git.snapshot_commit(tree, status.head, "Uncommitted")

    def unstage(self, paths: Collection[str]) -> None:
        if paths:
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_join(paths))

    def submodule_names(self) -> dict[str, str]:
        """Submodule names by path, from `.gitmodules`."""
        if not (self.path / ".gitmodules").is_file():
            return {}
        found = self.git.maybe("config", "-zf", ".gitmodules", "--get-regexp", r"\.path$") or ""
        pairs = (entry.partition("\n") for entry in nul_split(found))
        return {path: key.removeprefix("submodule.")[: -len(".path")] for key, _, path in pairs}

    def version_of(self, name: str) -> str:
        if not (self.path / name).is_file():
            return digest(name)
        with (self.path / name).open("rb") as file:
            return digest(name, hashlib.file_digest(file, "sha256").hexdigest())

    def remove(self, paths: Collection[str]) -> None:
        for name in paths:
            folders.remove(self.path / name)


def set_gitlink(git: Git, path: str, commit: Commit) -> None:
    git("update-index", "--add", "--replace", "--cacheinfo", GITLINK, commit, path)
