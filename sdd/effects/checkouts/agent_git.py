"""The git folder that agents, checks and hooks use. It is made anew for each of them.

They can write anything there, so the controller never runs git on it. It reads the few files that
it needs, and copies new objects out with a git of its own.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.effects.checkouts.origin import Origin
from sdd.git.command import Git, nul_split
from sdd.system import folders

_COMMIT = re.compile(r"[0-9a-f]{64}|[0-9a-f]{40}")
_REBASES = ("rebase-merge", "rebase-apply")
_MERGES = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


class AgentGit:
    def __init__(self, folder: Path, origin: Origin) -> None:
        self.folder, self._origin = folder, origin
        self._index_given: tuple[int, int] | None = None

    def rebuild(self, template: Path, branch: str | None, head: Commit | None, index: Path) -> None:
        folders.copy(template, self.folder)
        ref = f"refs/heads/{branch}"
        refs = (
            f"{commit} {name}\n"
            for name, commit in self._origin.packed_refs.items()
            if not (branch and (f"{name}/".startswith(f"{ref}/") or ref.startswith(f"{name}/")))
        )
        self.write("packed-refs", "".join(refs))
        self.write("HEAD", f"ref: {ref}\n" if branch else f"{head}\n")
        if branch and head:
            self.write(ref, f"{head}\n")
        for file in (index, *index.parent.glob("sharedindex.*")):
            folders.copy(file, self.folder / file.name)
        self._index_given = self._index_version()

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(text))
        return path

    @property
    def _git_dir(self) -> Path:
        """The real git folder. `.git` is a file in a linked worktree or an added submodule."""
        if not self.folder.is_file():
            return self.folder
        return self.folder.parent / _read(self.folder).removeprefix("gitdir: ")

    @property
    def _common_dir(self) -> Path:
        return self._git_dir / _read(self._git_dir / "commondir")

    def commit_in(self, name: str) -> Commit | None:
        """The commit that a file such as HEAD or MERGE_HEAD points to."""
        text = _read(self._git_dir / name)
        if (ref := text.removeprefix("ref: ")) != text:
            packed = (
                line.partition(" ") for line in _read(self._common_dir / "packed-refs").split("\n")
            )
            text = _read(self._common_dir / ref) or next((c for c, _, n in packed if n == ref), "")
        return match[0] if (match := _COMMIT.match(text)) else None

    def before_rebase(self) -> Commit | None:
        """Where the branch was, if a rebase is unfinished."""
        return next(filter(None, (self.commit_in(f"{name}/orig-head") for name in _REBASES)), None)

    def is_merging(self) -> bool:
        return any(map(self.commit_in, _MERGES))

    def side_commits(self) -> dict[str, Commit]:
        """The stash, and the branches that were made or moved here, by ref."""
        git_dir = self._git_dir
        files = (git_dir / "refs/stash", *(git_dir / "refs/heads").rglob("*"))
        names = (file.relative_to(git_dir).as_posix() for file in files if file.is_file())
        commits = {name: self.commit_in(name) for name in names}
        return {name: commit for name, commit in commits.items() if commit}

    def staged(self, controller: Git, head: Commit) -> dict[str, str]:
        """The status letter of each path that is staged and not committed."""
        if (version := self._index_version()) is None or version == self._index_given:
            return {}
        git = controller.using(GIT_INDEX_FILE=str(self._git_dir / "index"))
        fields = nul_split(git.maybe("diff-index", "--cached", "-z", "--name-status", head) or "")
        return dict(zip(fields[1::2], fields[::2], strict=True))

    def _index_version(self) -> tuple[int, int] | None:
        index = self._git_dir / "index"
        return (index.stat().st_ino, index.stat().st_ctime_ns) if index.is_file() else None

    def export(self, controller: Git, commits: Collection[Commit], known: Commit | None) -> None:
        """Copies these commits into the user's repository. A damaged one is left out."""
        objects = self._common_dir / "objects"
        if not objects.is_dir() or objects.resolve() == self._origin.objects.resolve():
            return
        reader = controller.using(
            GIT_OBJECT_DIRECTORY=str(objects),
            GIT_ALTERNATE_OBJECT_DIRECTORIES=_c_quoted(str(self._origin.objects)),
        )
        for commit in commits:
            reader.send_objects([commit, *([f"^{known}"] if known else [])], controller)
        self._export_lfs()

    def _export_lfs(self) -> None:
        for file in (self._common_dir / "lfs/objects").glob("*/*/*"):
            target = self._origin.lfs_objects.joinpath(*file.parts[-3:])
            if file.is_file() and not target.exists() and _sha256(file) == file.name:
                target.parent.mkdir(parents=True, exist_ok=True)
                Path(shutil.copy(file, f"{target}.sdd")).replace(target)


def _read(path: Path) -> str:
    return os.fsdecode(path.read_bytes()).strip() if path.is_file() else ""


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _c_quoted(path: str) -> str:
    """Quotes a path for GIT_ALTERNATE_OBJECT_DIRECTORIES, which git splits at unquoted colons."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'
