"""Which untracked files in the user's checkout are theirs, and no part of a run's work."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sdd.effects.checkouts.git_rules import has_ignore_rules, ignored_at
from sdd.effects.tree import Scan, Tree, is_litter
from sdd.store.places import Place
from sdd.system.files import write_atomically

WORKSPACES = ".smartpowers/sdd"
_DEPENDENCIES = frozenset(("node_modules", ".venv", "venv", "vendor"))


@dataclass
class UserFiles:
    sources: list[str] = field(default_factory=list)
    """The plan, ticket or spec: about the work, and no part of it."""
    ignored: list[str] = field(default_factory=list)
    """What git ignored when the run started. It stays out, whatever becomes of the rules."""
    dependencies: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    """What the last writer made, and the rules of its start ignore."""

    @classmethod
    def survey(cls, root: Path, scan: Scan, sources: Iterable[str]) -> "UserFiles":
        dependencies = dependency_folders(root, scan)
        ignored = {path.rstrip("/") for path in scan.ignored if not is_litter(path)}
        if scan.head and has_ignore_rules(scan.changed):  # perhaps by an earlier run's agent
            tree = Tree(root)
            ignored |= ignored_at(tree.git, tree.git_dir, scan.head, scan.untracked)
        return cls(list(sources), sorted({*ignored, *dependencies}), dependencies)

    @classmethod
    def read(cls, place: Place) -> "UserFiles | None":
        """None for a run that release 0.1.0 started."""
        file = place.folder / "user-files.json"
        return cls(**json.loads(file.read_text())) if file.exists() else None

    def write(self, place: Place) -> None:
        write_atomically(place.folder / "user-files.json", json.dumps(asdict(self)), durable=True)


def dependency_folders(root: Path, scan: Scan) -> list[str]:
    found = set()
    for path in scan.ignored:
        parts = path.rstrip("/").split("/")
        if depth := next((n for n, part in enumerate(parts, 1) if part in _DEPENDENCIES), 0):
            found.add("/".join(parts[:depth]))
        elif parts[-1] == "pyvenv.cfg" and len(parts) > 1:  # an environment that ignores itself
            found.add("/".join(parts[:-1]))
        elif path.endswith("/") and (root / path / "pyvenv.cfg").exists():
            found.add(path.rstrip("/"))
    return sorted(name for name in found if (root / name).is_dir())


def foreign_memo(place: Place) -> Path:
    """Lists the untracked files that the run was given, such as its plan."""
    return place.folder / "foreign.json"


def foreign_files(place: Place) -> list[str]:
    memo, own = foreign_memo(place), UserFiles.read(place) or UserFiles()
    given = json.loads(memo.read_text()) if memo.exists() else []
    return [WORKSPACES, *given, *own.ignored, *own.dropped]
