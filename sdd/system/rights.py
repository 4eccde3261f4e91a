"""What a role may do in its checkout."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Rights:
    edit: bool
    """Change files, commit, install packages and use the network. Nobody may push."""
    confined: bool = False
    """Its commands run in a sandbox, so vetting leaves to that what it enforces."""


JUDGE = Rights(edit=False)
CONFINED_JUDGE = Rights(edit=False, confined=True)
WRITER = Rights(edit=True)


@dataclass(frozen=True)
class Isolation:
    env: Mapping[str, str] = field(default_factory=dict)
    """Merged over the command's environment, with or without a sandbox."""
    writable: tuple[Path, ...] = ()
    """Private folders, such as a git folder or a virtual environment."""
    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    """Neither readable nor writable, except for the readable or writable paths inside."""
    stands_for: Path | None = None
    """A hidden folder in whose place the command's checkout is shown, where the system can."""

    def plus(self, more: "Isolation") -> "Isolation":
        return Isolation(
            {**self.env, **more.env},
            self.writable + more.writable,
            self.readable + more.readable,
            self.hidden + more.hidden,
            self.stands_for or more.stands_for,
        )
