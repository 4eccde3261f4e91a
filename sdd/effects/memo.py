"""What sdd knows about a pooled worktree, kept in a file beside it."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from sdd.domain.model import Commit
from sdd.effects.tree import Tree
from sdd.system.files import write_atomically


class Memo(BaseModel):
    """What a later process must know about this worktree."""

    writing: str | None = None
    """The dispatch whose work the files may hold."""
    copied: list[str] = []
    installed: list[str] = []
    provided: dict[str, str] = {}
    """The versions in which `copy` and `setup` left the files that agents are apt to edit."""
    setup: tuple[str, ...] = ()
    setup_at: Commit | None = None
    setup_failure: str = ""
    check_litter: set[str] = set()
    """What the checks leave behind. A judge that runs them has not edited."""
    check_rewrites: set[str] = set()
    """The same for tracked files, such as a stale lock file, each with what it becomes."""

    @classmethod
    def read(cls, path: Path) -> "Memo | None":
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):  # the cache is not synced to disk
            return None


class MemoFile:
    def __init__(self, tree: Tree, memo: Memo) -> None:
        self._tree, self.now = tree, memo
        tree.foreign = {*memo.copied, *memo.installed}

    def change(self, **changes: object) -> None:
        self.now = self.now.model_copy(update=changes)
        self._tree.foreign = {*self.now.copied, *self.now.installed}
        write_atomically(self._tree.path.with_suffix(".json"), self.now.model_dump_json())
