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
    """The working tree, whose folder is named after the user's checkout."""
    writing: str | None = None
    """The ref to save to, while the files may hold a dispatch's unfinished work."""
    start: Commit | None = None
    allowed: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)
    installed: list[str] = field(default_factory=list)
    check_litter: list[str] = field(default_factory=list)
    """Build output of the checks. It does not count as a writer's work."""
    check_rewrites: list[str] = field(default_factory=list)
    """Tracked files that the checks rewrite, such as a stale lock file, with their new versions."""

    @classmethod
    def read(cls, file: Path) -> "SlotState":
        try:
            stored = json.loads(file.read_bytes())
        except (FileNotFoundError, ValueError):  # the cache is not synced to disk
            return cls()
        return cls(**{name: stored[name] for name in cls.__dataclass_fields__ if name in stored})

    def write(self, file: Path) -> None:
        write_atomically(file, json.dumps(asdict(self)))
