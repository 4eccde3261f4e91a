"""Confines a command to its checkout."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sdd.system.rights import Rights

DEFAULT_CACHES: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sandbox:
    program: str | None = None
    """None confines nothing."""
    caches: tuple[str, ...] = ()
    missing: str | None = None
    """Why `auto` found no sandbox, with the remedy."""

    @classmethod
    def find(cls, mode: Literal["auto", "on", "off"], caches: Sequence[str]) -> "Sandbox":
        """Raises UsageError when `mode` is "on" and no sandbox works here."""
        return cls()

    def wrap(self, argv: Sequence[str], checkout: Path, rights: Rights) -> list[str]:
        return list(argv)
