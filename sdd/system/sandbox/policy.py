"""What a confined command may write, whichever program enforces it."""

import atexit
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sdd.domain.frozen import digest
from sdd.system import folders
from sdd.system.rights import Rights

# These configure, or are run by, the git commands that sdd and the user run outside the sandbox.
_CONTROL_FILES = ("config", "config.worktree", "hooks", "commondir", "gitdir")
_SHARED_ENTRIES = ("sdd", "info", "worktrees", "refs", "packed-refs")
_STORES = ("objects", "lfs", "rr-cache")
# Each takes a mount, and bubblewrap limits its arguments.
_MAX_GUARDED_BRANCHES = 200


@dataclass(frozen=True)
class SandboxPolicy:
    writable: dict[Path, bool]
    """The deepest entry above a path decides. A path under no entry is read-only."""
    temp: Path
    network: bool
    hidden: tuple[Path, ...] = ()

    def outermost_first(self) -> list[tuple[Path, bool]]:
        return sorted(self.writable.items(), key=lambda entry: len(entry[0].parts))


@cache
def _temp_root() -> Path:
    root = tempfile.TemporaryDirectory(prefix="sdd-sandbox-", ignore_cleanup_errors=True)
    atexit.register(root.cleanup)
    return Path(root.name).resolve()


def temp_folder(checkout: Path, rights: Rights) -> Path:
    """The temp folder of a checkout's commands. Judges get their own, without writers' files."""
    folder = _temp_root() / digest(str(checkout.resolve()), rights.edit, rights.commit)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def empty_temp_folder(checkout: Path, rights: Rights) -> None:
    folders.remove(temp_folder(checkout, rights))


def git_rules(checkout: Path, may_commit: bool) -> dict[Path, bool]:
    entry = checkout / ".git"
    if not entry.exists():
        return {}
    own = _resolve_pointer(entry, "gitdir: ") if entry.is_file() else entry.resolve()
    common = _resolve_pointer(own / "commondir") if (own / "commondir").exists() else own
    branch = _first_branch(checkout, own)
    rules = {entry.resolve(): False, common: False}
    if not may_commit:
        return rules
    rules |= {own: True} | {common / name: True for name in _STORES}
    if own == common:
        for name in ("hooks", "sdd"):  # a folder that is missing cannot be kept read-only
            (common / name).mkdir(exist_ok=True)
        rules |= {common / name: False for name in _SHARED_ENTRIES}
    rules |= {folder / name: False for folder in _with_submodules(own) for name in _CONTROL_FILES}
    if branch and not (common / "reftable").exists():
        rules |= _branch_rules(common, branch)
    return {path: allowed for path, allowed in rules.items() if path.exists()}


def _resolve_pointer(pointer: Path, prefix: str = "") -> Path:
    target = os.fsdecode(pointer.read_bytes()).removeprefix(prefix).rstrip("\r\n")
    return (pointer.parent / target).resolve()


@cache
def _first_branch(checkout: Path, git_dir: Path) -> str | None:
    """The branch at the first call. Cached, so that switching branches grants no write access."""
    head = os.fsdecode((git_dir / "HEAD").read_bytes()).strip()
    on_branch = head.startswith("ref: refs/heads/") and ".." not in head
    return head.removeprefix("ref: ") if on_branch else None


def _branch_rules(common: Path, branch: str) -> dict[Path, bool]:
    # git replaces a ref by renaming a lock file, so it needs the folder and not just the file.
    ref, log = common / branch, common / "logs" / branch
    for folder in (ref.parent, log.parent):
        folder.mkdir(parents=True, exist_ok=True)
    others = [path for path in ref.parent.glob("*") if path != ref and path.suffix != ".lock"]
    others.sort(key=lambda path: path.name not in ("main", "master", "sdd"))
    return {ref.parent: True, log.parent: True} | dict.fromkeys(
        others[:_MAX_GUARDED_BRANCHES], False
    )


def _with_submodules(git_dir: Path) -> Iterator[Path]:
    yield git_dir
    for folder, subfolders, files in os.walk(git_dir / "modules"):
        if "HEAD" in files:
            subfolders.clear()
            yield from _with_submodules(Path(folder))
