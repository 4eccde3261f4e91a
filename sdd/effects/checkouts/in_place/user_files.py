"""Which untracked files in the user's checkout are theirs, and no part of a run's work."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sdd.git.ignore_rules import has_ignore_rules, ignored_at
from sdd.git.status import Status, WorkingTree, is_cache
from sdd.store.paths import RunPaths
from sdd.system.files import write_atomically

WORKSPACES = ".smartpowers/sdd"
_DEPENDENCIES = frozenset(("node_modules", ".venv", "venv", "vendor"))


@dataclass
class UserFiles:
    sources: list[str] = field(default_factory=list)
    """The plan, ticket or spec. They describe the work and are not committed with it."""
    ignored: list[str] = field(default_factory=list)
    """What git ignored when the run started. It stays uncommitted even if the rules change."""
    dependencies: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    """Files that the last writer made and that were ignored by the rules when it started."""

    @classmethod
    def survey(cls, root: Path, status: Status, sources: Iterable[str]) -> "UserFiles":
        dependencies = dependency_folders(root, status)
        ignored = {path.rstrip("/") for path in status.ignored if not is_cache(path)}
        if status.head and has_ignore_rules(status.changed):  # perhaps by an earlier run's agent
            tree = WorkingTree(root)
            ignored |= ignored_at(tree.git, tree.git_dir, status.head, status.untracked)
        return cls(list(sources), sorted({*ignored, *dependencies}), dependencies)

    @classmethod
    def read(cls, paths: RunPaths) -> "UserFiles | None":
        """None for a run that release 0.1.0 started."""
        file = paths.folder / "user-files.json"
        return cls(**json.loads(file.read_text())) if file.exists() else None

    def write(self, paths: RunPaths) -> None:
        write_atomically(paths.folder / "user-files.json", json.dumps(asdict(self)), durable=True)


def dependency_folders(root: Path, status: Status) -> list[str]:
    found = set()
    for path in status.ignored:
        parts = path.rstrip("/").split("/")
        if depth := next((n for n, part in enumerate(parts, 1) if part in _DEPENDENCIES), 0):
            found.add("/".join(parts[:depth]))
        elif parts[-1] == "pyvenv.cfg" and len(parts) > 1:  # an environment that ignores itself
            found.add("/".join(parts[:-1]))
        elif path.endswith("/") and (root / path / "pyvenv.cfg").exists():
            found.add(path.rstrip("/"))
    return sorted(name for name in found if (root / name).is_dir())


def inputs_file(paths: RunPaths) -> Path:
    """Lists the untracked files that the run was given, such as its plan."""
    return paths.folder / "foreign.json"


def excluded_paths(paths: RunPaths) -> list[str]:
    file, user_files = inputs_file(paths), UserFiles.read(paths) or UserFiles()
    given = json.loads(file.read_text()) if file.exists() else []
    return [WORKSPACES, *given, *user_files.ignored, *user_files.dropped]
