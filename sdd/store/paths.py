"""Where each run keeps its things, and which run a plan or task belongs to."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sdd.domain.text import slug
from sdd.system.files import write_atomically
from sdd.system.os_text import from_os, spellable


class Owner(str):
    """What a run is of: `plan:<path>`, `<workflow>:<hash>` or `<workflow>:<hash>:<path>`."""

    @property
    def kind(self) -> str:
        return self.partition(":")[0]

    @property
    def path(self) -> str:
        """Of the plan or ticket, relative to the repository."""
        rest = self.partition(":")[2]
        return rest if self.kind == "plan" else rest.partition(":")[2]


@dataclass(frozen=True)
class RunPaths:
    name: str
    folder: Path
    """Inside git's own folder, out of reach of `git clean` and `git stash`."""
    workspace: Path

    @property
    def journal(self) -> Path:
        return self.folder / "journal.jsonl"

    @property
    def temporal_file(self) -> Path:
        """Exists while a Temporal workflow may be alive, or has records that the journal lacks."""
        return self.folder / "temporal.json"

    @property
    def branch(self) -> str:
        return f"sdd/{self.name}"

    @property
    def refs(self) -> str:
        return f"refs/sdd/{self.name}"

    @property
    def owner(self) -> Owner:
        return Owner((self.folder / "owner").read_text(encoding="utf-8"))


class RunIndex:
    def __init__(self, root: Path, common_dir: Path, git_dir: Path | None = None) -> None:
        self._common_dir = common_dir
        self._checkout = os.path.relpath(git_dir or common_dir, common_dir)
        self._runs, self._workspaces = common_dir / "sdd" / "runs", root / ".smartpowers" / "sdd"

    def named(self, name: str) -> RunPaths:
        return RunPaths(name, self._runs / name, self._workspaces / name)

    def all(self) -> list[RunPaths]:
        """Oldest first."""
        owners = sorted(self._runs.glob("*/owner"), key=lambda path: path.stat().st_mtime_ns)
        return [self.named(owner.parent.name) for owner in owners]

    def is_here(self, place: RunPaths) -> bool:
        """False if another linked worktree started the run, and is still there."""
        note = place.folder / "checkout"
        home = os.fsdecode(note.read_bytes()) if note.exists() else self._checkout
        return home == self._checkout or not (self._common_dir / home).exists()

    def find(self, owner: str) -> RunPaths | None:
        """This checkout's latest run of `owner`: the one with the highest suffix."""
        runs = (paths for paths in self.all() if paths.owner == owner and self.is_here(paths))
        return max(runs, key=lambda paths: (len(paths.name), paths.name), default=None)

    def next_free(self, owner: str, stem: str, is_taken: Callable[[RunPaths], bool]) -> RunPaths:
        latest = self.find(owner)
        names = (
            slug(spellable(stem)) + (f"-{number}" if number > 1 else "") for number in count(1)
        )
        return next(
            paths
            for paths in map(self.named, names)
            if not (paths.folder / "owner").exists() and not is_taken(paths)
            if not latest or (len(paths.name), paths.name) > (len(latest.name), latest.name)
        )

    def claim(
        self,
        owner: str,
        stem: str,
        is_taken: Callable[[RunPaths], bool],
        after: RunPaths | None = None,
    ) -> RunPaths:
        """A new run of `owner`, unless another process has just made the one after `after`."""
        from filelock import FileLock  # slow to import, and `sdd status` never gets here

        self._runs.mkdir(parents=True, exist_ok=True)
        with FileLock(self._runs.with_name("runs.lock")):
            if (latest := self.find(owner)) and latest != after:
                return latest
            paths = self.next_free(owner, stem, is_taken)
            write_atomically(paths.folder / "checkout", from_os(self._checkout), durable=True)
            write_atomically(paths.folder / "owner", owner, durable=True)
            return paths
