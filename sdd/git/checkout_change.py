"""Carries the change between two commits into a checkout that the user may have edited.

It reads the files themselves, and only those that the change touches, so it does not matter whether
git ignores or hides one. Each file is replaced whole, so a killed write is simply made again.
"""

import os
import shutil
import stat
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sdd.domain.frozen import Commit
from sdd.git.command import Git, nul_join, nul_split
from sdd.git.files import merge_texts
from sdd.git.status import GITLINK, WorkingTree
from sdd.system import folders
from sdd.system.faults import fault_points


class Entry(NamedTuple):
    mode: str
    id: str


Versions = tuple[Entry | None, Entry | None]
"""A path before and after the change. None stands for no file."""


class CheckoutChange:
    def __init__(self, checkout: Path, old: Commit, new: Commit) -> None:
        """Works out the three-way change, and writes nothing."""
        self.path, self.old, self.new = checkout, old, new
        self.git = WorkingTree(checkout).git
        self.touched = dict(_differences(self.git, old, new))
        self.writes: dict[str, Entry | None] = {}
        self.conflicts: list[str] = []
        self.merged: list[str] = []
        """Files that hold changes of the user's too."""
        self.submodules: list[CheckoutChange] = []
        self.links: list[str] = []
        """Submodules that are added, removed or not checked out. Only a commit can change those."""

        files = {}
        for name, (was, now) in self.touched.items():
            if GITLINK in (entry.mode for entry in (was, now) if entry):
                self._add_submodule(name, was, now)
            else:
                files[name] = was, now
        on_disk = self._read(files)
        for name, (was, now) in files.items():
            self._add_file(name, was, on_disk.get(name), now)
        self.conflicts += [name for name in self.writes if self._is_blocked(name)]

    def _add_submodule(self, name: str, was: Entry | None, now: Entry | None) -> None:
        is_here = (self.path / name / ".git").exists()
        if not (was and now and was.mode == now.mode and is_here):
            self.links.append(name)
            return
        self.submodules.append(inner := CheckoutChange(self.path / name, was.id, now.id))
        self.conflicts += (f"{name}/{path}" for path in inner.conflicts)

    def _add_file(self, name: str, was: Entry | None, own: Entry | None, now: Entry | None) -> None:
        if own == now:
            return
        if own == was:
            self.writes[name] = now
        elif was and own and now and (merged := _merge(self.git, was, own, now)):
            self.writes[name] = merged
            self.merged.append(name)
        else:
            self.conflicts.append(name)

    def _read(self, files: Mapping[str, Versions]) -> dict[str, Entry]:
        """The files as git would commit them."""
        before = {name: was for name, (was, _) in files.items() if was}
        spellings = Counter(name.casefold() for name in files)
        present = [name for name in files if self._exists(name, spellings[name.casefold()] > 1)]
        with self.git.spare_index() as git:  # git takes modes and line endings from the index
            set_entries(git, {name: before[name] for name in present if name in before})
            git("update-index", "--add", "-z", "--stdin", stdin=nul_join(present))
            found = index_entries(git)
        for name in before:
            # A file that was committed before its `eol` or LFS rule only looks changed.
            if name in found and found[name] != before[name] and self._is_raw(name, before[name]):
                found[name] = found[name]._replace(id=before[name].id)
        if absent := before.keys() - found.keys():
            listed = nul_split(self.git("ls-files", "-zt"))
            sparse = absent.intersection(line[2:] for line in listed if line.startswith("S "))
            found |= {name: before[name] for name in sparse}
        return found

    def _exists(self, name: str, has_namesake: bool) -> bool:
        """Some file systems ignore case, and would find a file under the name that it is to get."""
        path = self.path / name
        if self._obstacle(name) or not (path.is_symlink() or path.is_file()):
            return False
        return not has_namesake or path.name in (other.name for other in path.parent.iterdir())

    def _is_raw(self, name: str, entry: Entry) -> bool:
        return self.git.maybe("hash-object", "--no-filters", "--", name) == entry.id

    def _obstacle(self, name: str) -> str | None:
        """The file, link or repository that lies where a folder above `name` should be."""
        for folder in reversed(Path(name).parents[:-1]):
            path = self.path / folder
            if path.is_symlink() or path.is_file() or (path / ".git").exists():
                return folder.as_posix()
        return None

    def _is_blocked(self, name: str) -> bool:
        """Whether something that the change does not remove is in the file's way."""
        path = self.path / name
        if obstacle := self._obstacle(name):
            in_the_way = [obstacle]
        elif path.is_dir() and not path.is_symlink():
            inside = (file for file in path.rglob("*") if file.is_symlink() or not file.is_dir())
            in_the_way = [file.relative_to(self.path).as_posix() for file in inside]
        else:
            return False
        return any(other not in self.writes or self.writes[other] for other in in_the_way)

    def write(self) -> None:
        """Changes the files, and not the index."""
        assert not self.conflicts, "the caller reports them"
        kept = {name: entry for name, entry in self.writes.items() if entry}
        with self.git.spare_index() as git, tempfile.TemporaryDirectory() as scratch:
            set_entries(git, kept)
            git("checkout-index", "--all", f"--prefix={scratch}/")
            for name in sorted(self.writes, key=kept.__contains__):  # removals make room
                with fault_points(f"apply {name}"):
                    if name in kept:
                        _replace(Path(scratch, name), self.path / name)
                    else:
                        self._remove(name)
        for inner in self.submodules:
            inner.write()

    def _remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)
        with suppress(OSError):  # it is not empty
            for folder in Path(name).parents[:-1]:
                if (self.path / folder) != Path.cwd():
                    (self.path / folder).rmdir()


def _differences(git: Git, old: Commit, new: Commit) -> Iterator[tuple[str, Versions]]:
    fields = nul_split(git("diff-tree", "-r", "-z", old, new))
    for header, name in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, status = header.removeprefix(":").split()
        was = None if status == "A" else Entry(old_mode, old_id)
        yield name, (was, None if status == "D" else Entry(new_mode, new_id))


def index_entries(git: Git) -> dict[str, Entry]:
    lines = (line.split("\t", 1) for line in nul_split(git("ls-files", "-zs")))
    return {name: Entry(*info.split()[:2]) for info, name in lines}


def set_entries(git: Git, entries: Mapping[str, Entry]) -> None:
    lines = (f"{entry.mode} {entry.id}\t{name}" for name, entry in entries.items())
    git("update-index", "-z", "--index-info", stdin=nul_join(lines))


def _merge(git: Git, was: Entry, own: Entry, now: Entry) -> Entry | None:
    """None on a conflict."""
    if not all(entry.mode.startswith("100") for entry in (was, own, now)):
        return None
    mode = own.mode if now.mode == was.mode else now.mode
    if was.id in (own.id, now.id):
        return Entry(mode, own.id if now.id == was.id else now.id)
    merged = _merge_text(git, was.id, own.id, now.id)
    # Among repeated lines, a second merge can add a change again, and a killed write is repeated.
    if merged and merged == _merge_text(git, was.id, merged, now.id):
        return Entry(mode, merged)
    return None


def _merge_text(git: Git, was: str, own: str, now: str) -> str | None:
    replies = (git("cat-file", "--batch", stdin=f"{blob}\n") for blob in (was, own, now))
    merged = merge_texts(git, *(os.fsencode(reply.partition("\n")[2]) for reply in replies))
    if merged is None:
        return None
    return git("hash-object", "-w", "--no-filters", "--stdin", stdin=os.fsdecode(merged))


def _replace(source: Path, target: Path) -> None:
    """Keeps who may read and write the file, which git does not record."""
    target.parent.mkdir(parents=True, exist_ok=True)
    folders.remove(beside := target.with_name(".sdd-new"))
    shutil.copy(source, beside, follow_symlinks=False)
    if target.is_file() and not (target.is_symlink() or beside.is_symlink()):
        rights = stat.S_IMODE(target.stat().st_mode) & 0o666
        runs = (rights & 0o444) >> 2 if beside.stat().st_mode & stat.S_IXUSR else 0
        beside.chmod(rights | runs)
    elif target.is_dir() and not target.is_symlink():
        folders.remove(target)  # only empty folders are left in it
    beside.replace(target)
