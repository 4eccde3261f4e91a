"""The interfaces through which effects report to the engine."""

from typing import Protocol

from sdd.domain.facts import Fact
from sdd.domain.state import State


class Recorder(Protocol):
    """Where spending and documents are recorded while a step is still running."""

    @property
    def state(self) -> State: ...

    def note(self, key: str, fact: Fact) -> None: ...


class Progress(Protocol):
    def doing(self, task: str | None, text: str) -> None:
        """Shows the task's current activity. The next call for that task replaces it."""

    def say(self, text: str) -> None:
        """Shows the user a message that is not recorded in the ledger."""


class NoProgress:
    """A Progress that shows nothing."""

    def doing(self, task: str | None, text: str) -> None:
        pass

    def say(self, text: str) -> None:
        pass
