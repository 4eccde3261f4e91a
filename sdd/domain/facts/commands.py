"""Facts about the commands that worked on a run, and about the record itself."""

from typing import Literal

from sdd.domain.facts.base import Fact
from sdd.domain.frozen import Frozen


class CommandStarted(Fact):
    """A command starts the run, or resumes it."""

    user: str = ""
    """The name that git commits with."""


class CommandEnded(Fact):
    """A command recorded something about a finished run, and left it finished."""


class Interrupted(Fact):
    """A command ended with no verdict and no pause."""

    cause: str
    last_seen: float | None = None
    """The time of the command's last record, if the next command found it gone."""
    goes_on: bool = False
    """The run is on Temporal, so its dispatches are still at work."""


class CommandTime(Frozen):
    kind: Literal["check", "setup"]
    command: str
    began_at: float
    seconds: float


class CommandsTimed(Fact):
    """When a step ran the repository's own commands."""

    times: tuple[CommandTime, ...]


class TranscriptsRemoved(Fact):
    def lines(self) -> list[str]:
        return ["User: removes the prompts and transcripts of the dispatches so far"]


class Signed(Fact):
    commit: str
    """The text of a signed git commit, whose message names the hash of the record before this."""

    @property
    def statement(self) -> str:
        return self.commit.partition("\n\n")[2].strip()

    @property
    def signer(self) -> str:
        return self.commit.partition("\ncommitter ")[2].partition(" <")[0]

    def lines(self) -> list[str]:
        return [f"Signed: everything above, with the git signing key of {self.signer}"]
