"""Copies of the user's untracked files, to compare them with and to put back after a dispatch."""

import json
import os
import shutil
from pathlib import Path, PurePosixPath

from sdd.system import folders
from sdd.system.files import write_atomically


class Backup:
    def __init__(self, folder: Path, replaced: Path) -> None:
        """`replaced` receives each file that a restore removes or overwrites, so none is lost."""
        self.folder, self._replaced, self._file = folder / "files", replaced, folder / "seen.json"
        self._seen: dict[str, tuple[str, int]] = {}
        """Each name's fingerprint and latest ctime, as last recorded."""
        if self._file.exists():
            self._seen = json.loads(self._file.read_text())

    def names(self) -> list[str]:
        return list(self._seen)

    def differs(self, name: str, path: Path) -> bool:
        return name not in self._seen or self._seen[name][0] != folders.fingerprint(path)

    def update(self, name: str, path: Path) -> None:
        self._seen.pop(name, None)
        self._save()  # a kill must not leave half a copy that counts as whole
        folders.copy(path, self.folder / name)
        self.pass_over(name, path)

    def pass_over(self, name: str, path: Path) -> None:
        """Records the current state of `path` as seen, without updating the backup."""
        self._seen[name] = folders.fingerprint(path), latest_change(path)
        self._save()

    def has_lost_files(self, name: str, path: Path) -> bool:
        return any(not os.path.lexists(path / file) for file, _ in folders.walk(self.folder / name))

    def set_aside(self, name: str) -> Path:
        """Keeps the backup after the run ends. Only the first is kept, as it is the user's."""
        if not (kept := self._replaced / "before" / name).exists():
            folders.copy(self.folder / name, kept)
        return kept

    def restore(self, name: str, path: Path) -> bool:
        """Restores `path` from the backup. Returns False if only timestamps had changed."""
        saved, since = self.folder / name, self._seen[name][1]
        before, now = dict(folders.walk(saved)), dict(folders.walk(path))
        touched = (n for n in before.keys() & now.keys() if now[n].st_ctime_ns > since)
        edited = {n for n in touched if _content(saved / n) != _content(path / n)}
        added = {_topmost_new(saved, n) for n in now.keys() - before.keys()}
        for file in added | edited:
            folders.remove(kept := self._replaced / name / file)
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path / file, kept)
        for file in (missing := before.keys() - now.keys()) | edited:
            (path / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(saved / file, path / file, follow_symlinks=False)
        self.pass_over(name, path)
        return bool(added or edited or missing)

    def _save(self) -> None:
        write_atomically(self._file, json.dumps(self._seen))


def latest_change(path: Path) -> int:
    own = [path.lstat().st_ctime_ns] if path.is_file() else []
    return max((*own, *(info.st_ctime_ns for _, info in folders.walk(path))), default=0)


def _content(path: Path) -> object:
    if path.is_symlink() and not path.is_file():
        return path.readlink()
    return path.is_file() and (path.stat().st_mode, path.read_bytes())


def _topmost_new(saved: Path, name: str) -> str:
    above = [str(up) for up in reversed(PurePosixPath(name).parents)][1:]
    return next((up for up in above if not os.path.lexists(saved / up)), name)
