"""Backs up the user's files while an agent works in their checkout, and restores them."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from sdd.config.rule_files import AgentEdits, ended_at, ended_mark
from sdd.domain.frozen import digest
from sdd.domain.text import one_line
from sdd.effects.checkouts.in_place.backup import Backup, latest_change
from sdd.effects.checkouts.in_place.user_files import UserFiles
from sdd.effects.checkouts.private_repository import PoolContext
from sdd.effects.checkouts.setup.inputs import is_manifest
from sdd.git.command import nul_split
from sdd.git.status import WorkingTree
from sdd.store.paths import RunPaths
from sdd.system import folders
from sdd.system.files import write_atomically

_GIT_FILES = ("config", "hooks", "info/exclude", "info/attributes")
_MAX_SMALL_FILES, _SMALL_FILE_BYTES = 100, 1_000_000


class UserFilesGuard:
    def __init__(self, shared: PoolContext, paths: RunPaths, folder: Path, own: UserFiles) -> None:
        self._shared, self._paths, self._user_files = shared, paths, own
        self._root, self._copies = shared.repository.root, shared.copies
        self._replaced = shared.repository.common_dir / "sdd" / "kept" / paths.name
        self._backup, self._pending = Backup(folder, self._replaced), folder / "manifests"
        self._edits = AgentEdits.read(paths.folder) or AgentEdits("", own.sources)
        self._edits.checkout = str(self._root)
        self.installed = False
        """The last dispatch changed a manifest. With no `setup`, what it installed must stay."""
        self.edited_copies: list[str] = []

    def recover(self) -> list[str]:
        """Deals with a dispatch that was running when an earlier process was killed."""
        if self._edits.before is None:
            return []
        return self._handle_changes(ended_at(self._paths.folder))

    def back_up(self) -> None:
        """Backs up the current files as the user's version. Private repositories copy from it."""
        for name, path in self._watched().items():
            if self._backup.differs(name, path):
                self._backup.update(name, path)
                self._copies.generation += not name.startswith(".git/")
        self._copies.source = self._backup.folder

    @contextmanager
    def watching(self, say: Callable[[str], None]) -> Iterator[None]:
        self.back_up()
        write_atomically(self._pending, self._manifests_digest())
        folders.remove(mark := ended_mark(self._paths.folder))
        self._edits.begin()
        self._edits.write(self._paths.folder)
        marker = ["/bin/sh", "-c", 'read _; : >"$0"', str(mark)]
        with subprocess.Popen(marker, stdin=subprocess.PIPE, start_new_session=True, env={}) as sh:
            try:
                yield
            finally:
                for notice in self._handle_changes(float("inf")):
                    say(notice)
                sh.communicate(b"\n")

    def _watched(self) -> dict[str, Path]:
        names = (*self._user_files.dependencies, *self._copies.names())
        small = islice(filter(self._is_small_file, self._user_files.ignored), _MAX_SMALL_FILES)
        watched = {name: self._root / name for name in (*names, *small)}
        if not self._shared.shell.confines_agents:
            common = self._shared.repository.common_dir
            watched |= {f".git/{name}": common / name for name in _GIT_FILES}
        return watched

    def _is_small_file(self, name: str) -> bool:
        """Small ignored files, such as `.env`, are backed up because git cannot restore them."""
        return (path := self._root / name).is_file() and path.stat().st_size <= _SMALL_FILE_BYTES

    def _manifests_digest(self) -> str:
        listed = self._shared.repository.git.maybe("ls-files", "-zco", "--exclude-standard") or ""
        names = (n for n in nul_split(listed) if not folders.is_within(n, self._user_files.ignored))
        return digest(sorted(map(WorkingTree(self._root).version_of, filter(is_manifest, names))))

    def _handle_changes(self, cutoff: float) -> list[str]:
        """Undoes or reports the agent's changes. Changes after `cutoff` count as the user's."""
        common = self._shared.repository.common_dir
        paths = {
            name: common / name.removeprefix(".git/")
            if name.startswith(".git/")
            else self._root / name
            for name in self._backup.names()
        }
        changed = {
            name: path
            for name, path in paths.items()
            if self._backup.differs(name, path) and latest_change(path) <= cutoff
        }
        # First, since no git command may run under a config that the agent wrote.
        undone = [
            n for n, p in changed.items() if n.startswith(".git/") and self._backup.restore(n, p)
        ]
        self.installed = (
            self._pending.exists() and self._pending.read_text() != self._manifests_digest()
        )
        notices, self.edited_copies, copied = [], [], self._copies.names() if changed else []
        hooks = [self._shared.origin.local_hooks or ""]
        keeps_install = self.installed and not self._shared.shell.config.setup
        for name, path in changed.items():
            if name in self._user_files.dependencies and keeps_install:
                notice = f"the agent changed a manifest, and installed into your {name}"
                if self._backup.has_lost_files(name, path):
                    notice += f"; your version is in {self._backup.set_aside(name)}"
                notices.append(notice)
            elif name in self._user_files.dependencies or folders.is_within(name, hooks):
                undone += [name] * self._backup.restore(name, path)
            elif not name.startswith(".git/"):
                self._backup.pass_over(name, path)
                self.edited_copies += [name] * (name in copied)
                notices.append(
                    f"your {name} changed during the dispatch, and git ignores it; the earlier "
                    f"version is in {self._backup.set_aside(name)}"
                )
        if undone:
            notices.append(
                f"{one_line(', '.join(undone), 300)} changed during the dispatch, and was put "
                f"back; in case the change was yours, its files are in {self._replaced}"
                + "; run your setup to install the new dependencies"
                * self.installed
            )
        if rules := self._edits.end(cutoff):
            names = one_line(", ".join(rules), 300)
            notices.append(f"the agent changed {names}; the run goes by your version")
        self._edits.write(self._paths.folder)
        return notices
