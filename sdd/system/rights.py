"""What a role may do in its checkout."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rights:
    edit: bool
    """Change files, install packages and use the network."""
    commit: bool
    """Change git's state. Nobody may push."""


JUDGE = Rights(edit=False, commit=False)
EDITOR = Rights(edit=True, commit=False)
COMMITTER = Rights(edit=True, commit=True)
