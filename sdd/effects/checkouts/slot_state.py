"""What a later process must know about a private repository, kept in a file beside it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.system.files import write_atomically


@dataclass
class SlotState:
    """Plain JSON, because pydantic refuses a file name that is not UTF-8."""

    path: str = ""
    """Of the files, whose folder is named after the checkout."""
    writing: str | None = None
    """The ref for the unfinished work of the dispatch whose files these may be."""
    start: Commit | None = None
    allowed: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)
    installed: list[str] = field(default_factory=list)
    check_litter: list[str] = field(default_factory=list)
    """What the checks leave behind. A judge that runs them has not edited."""
    check_rewrites: list[str] = field(default_factory=list)
    """The same for tracked files, such as a stale lock file, each with what it becomes."""

    @classmethod
    def read(cls, file: Path) -> "SlotState":
        try:
            stored = json.loads(file.read_bytes())
        except (FileNotFoundError, ValueError):  # the cache is not synced to disk
            return cls()
        return cls(**{name: stored[name] for name in cls.__dataclass_fields__ if name in stored})

    def write(self, file: Path) -> None:
        write_atomically(file, json.dumps(asdict(self)))
