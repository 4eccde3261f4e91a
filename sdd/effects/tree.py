"""A working tree: what has changed in it, and how to stage or snapshot that."""

import hashlib
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sdd.domain.model import Commit, digest
from sdd.effects.git import Git, nul_split

# What running code leaves behind. Never committed, even where nothing ignores it.
_LITTER = frozenset(
    ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".coverage", ".DS_Store")
) | {"node_modules", ".venv"}
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}


def is_litter(path: str) -> bool:
    return not _LITTER.isdisjoint(path.split("/"))


@dataclass
class Scan:
    head: Commit | None = None
    on_branch: bool = False
    changed: list[str] = field(default_factory=list)
    """Tracked paths that differ from HEAD."""
    unstaged: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """With litter."""

    @property
    def nested(self) -> list[str]:
        """Untracked folders that are repositories. git does not look inside them."""
        return [path for path in self.untracked if path.endswith("/")]

    @property
    def dirty(self) -> bool:
        return bool(self.changed or self.untracked)


class Tree:
    def __init__(self, path: Path, foreign: Collection[str] = ()) -> None:
        self.path = path
        # Should an agent delete `.git`, git must not go on to reset a repository further up.
        self.git = Git(path, {"GIT_CEILING_DIRECTORIES": str(path.parent)})
        self.foreign = set(foreign)
        """Untracked paths that are nobody's work: never staged and never removed."""

    @cached_property
    def git_dir(self) -> Path:
        return Path(self.git("rev-parse", "--absolute-git-dir"))

    async def scan(self) -> Scan:
        output = await self.git.in_thread(
            *("--no-optional-locks", "status", "--porcelain=v2", "-z", "--branch", "--no-renames"),
            *("--no-ahead-behind", "--untracked-files=all", "--ignored=matching"),
            "--ignore-submodules=none",
        )
        scan = Scan()
        for entry in nul_split(output):
            kind, rest = entry.split(" ", 1)
            if rest.startswith("branch.oid ") and kind == "#":
                scan.head = None if rest.endswith("(initial)") else rest.split()[1]
            elif rest.startswith("branch.head ") and kind == "#":
                scan.on_branch = not rest.endswith("(detached)")
            elif kind in _FIELDS_BEFORE_PATH and not self._only_looks_changed(entry):
                scan.changed.append(path := entry.split(" ", _FIELDS_BEFORE_PATH[kind])[-1])
                if rest[1] != ".":
                    scan.unstaged.append(path)
            elif kind in "?!" and not self._is_foreign(rest):
                is_work = kind == "?" and not is_litter(rest)
                (scan.untracked if is_work else scan.ignored).append(rest)
        return scan

    async def scan_after_commit(self, before: Scan) -> Scan:
        """Only hooks and inner repositories can have left anything; otherwise this saves a walk."""
        hooks, head = self.git("rev-parse", "--git-path", "hooks", "HEAD").split("\n")
        has_hooks = any(file.suffix != ".sample" for file in (self.path / hooks).glob("*"))
        has_inner = before.nested or (self.path / ".gitmodules").exists()
        if has_hooks or has_inner or self._has_hooks_in_config:
            return await self.scan()
        return Scan(head=head, on_branch=before.on_branch, ignored=before.ignored)

    @cached_property
    def _has_hooks_in_config(self) -> bool:
        return self.git.maybe("config", "--get-regexp", r"^hook\.") is not None

    def _only_looks_changed(self, entry: str) -> bool:
        """git calls a file modified for ever if it was committed before its `eol` or LFS rule."""
        if not entry.startswith("1 .M "):
            return False
        *_, staged_mode, mode, _, staged, name = entry.split(" ", 8)
        if mode != staged_mode or not mode.startswith("100"):
            return False
        path, algorithm = self.path / name, "sha1" if len(staged) == 40 else "sha256"
        blob = hashlib.new(algorithm, b"blob %d\0" % path.stat().st_size)
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: blob).hexdigest() == staged

    def _is_foreign(self, path: str) -> bool:
        parts = path.rstrip("/").split("/")
        return any("/".join(parts[: n + 1]) in self.foreign for n in range(len(parts)))

    async def stage(self, scan: Scan, git: Git | None = None) -> None:
        paths = scan.unstaged + scan.untracked
        # update-index takes names, where `git add` would walk the whole tree again.
        if names := "".join(f"{path.rstrip('/')}\0" for path in paths if self._is_stageable(path)):
            add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            await (git or self.git).in_thread(*add, stdin=names)

    def _is_stageable(self, path: str) -> bool:
        """git has no way to record a nested repository that has no commit."""
        return not path.endswith("/") or Git(self.path / path).commit_of("HEAD") is not None

    async def tree_id(self, scan: Scan) -> str:
        """The files as they are now, by way of a spare index that leaves the real one alone."""
        with self.git.spare_index(self.git_dir / "index") as git:
            await self.stage(scan, git)
            return git("write-tree")

    async def snapshot(self, message: str) -> Commit:
        scan = await self.scan()
        return self.git.snapshot_commit(await self.tree_id(scan), scan.head, message)

    def version_of(self, name: str) -> str:
        if not (self.path / name).is_file():
            return digest(name)
        with (self.path / name).open("rb") as file:
            return digest(name, hashlib.file_digest(file, "sha256").hexdigest())

    def remove(self, paths: Collection[str]) -> None:
        for name in paths:
            path = self.path / name
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
            for parent in path.parents:
                if parent == self.path or not parent.is_dir() or any(parent.iterdir()):
                    break
                parent.rmdir()
