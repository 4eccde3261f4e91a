"""Without `setup`, work on the user's checkout borrows the dependencies that they have installed.

What a writer installs along with a changed manifest takes their place, for the commits that have
such a change. The user's own are never written.
"""

import json
import time
from collections.abc import Collection
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.domain.text import some_of
from sdd.effects.checkouts.origin import Origin
from sdd.effects.checkouts.setup.inputs import is_manifest
from sdd.effects.checkouts.setup.path_rewriting import PathRewriter
from sdd.git.command import Git
from sdd.git.status import Status
from sdd.system import folders
from sdd.system.files import write_atomically

_FOLDERS = frozenset(("node_modules", ".venv", "venv", "vendor"))


def dependency_folders(root: Path, status: Status) -> list[str]:
    found = set()
    for path in status.ignored:
        parts = path.rstrip("/").split("/")
        if depth := next((n for n, part in enumerate(parts, 1) if part in _FOLDERS), 0):
            found.add("/".join(parts[:depth]))
        elif parts[-1] == "pyvenv.cfg" and len(parts) > 1:  # an environment that ignores itself
            found.add("/".join(parts[:-1]))
        elif path.endswith("/") and (root / path / "pyvenv.cfg").exists():
            found.add(path.rstrip("/"))
    return sorted(name for name in found if (root / name).is_dir())


def install_advice(git: Git, older: Commit, newer: Commit) -> str:
    """For work that has reached the checkout, where sdd installs nothing."""
    manifests = some_of(list(filter(is_manifest, git.changed_paths(older, newer))))
    return manifests and f"The work changes {manifests}, so install your dependencies again."


class Installs:
    """A run's latest install. Its paths are relative to a private repository's home."""

    def __init__(self, folder: Path, origin: Origin) -> None:
        self._folder, self._origin = folder, origin

    def changes_manifest(self, older: Commit | None, newer: str) -> bool:
        return any(map(is_manifest, self._origin.git.changed_paths(older or newer, newer)))

    def for_commit(self, commit: Commit) -> Path | None:
        """The record of the install that `commit` needs, if it needs one."""
        latest = max(self._folder.glob("*.json"), default=None)
        return latest if latest and self.changes_manifest(self._origin.rules_at, commit) else None

    def keep(self, home: Path, paths: Collection[Path]) -> None:
        record = self._folder / f"{time.time_ns()}.json"
        names = [str(path.relative_to(home)) for path in paths]
        for name in names:
            folders.copy(home / name, record.with_suffix("") / name)
        write_atomically(record, json.dumps({"home": str(home), "names": names}))

    def restore(self, record: Path, home: Path) -> list[Path]:
        stored = json.loads(record.read_bytes())
        made_in = Path(stored["home"])
        rewriter = PathRewriter((made_in,), home, ())
        for name in stored["names"]:
            folders.copy(record.with_suffix("") / name, home / name)
            rewriter.repoint_copied(made_in / name, home / name)
        return [home / name for name in stored["names"]]
