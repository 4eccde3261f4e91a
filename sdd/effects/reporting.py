"""What effects need of the engine that they work for."""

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
        """What is going on right now. The next call for that task replaces it."""

    def say(self, text: str) -> None:
        """Something that the user should read, though it has no place in the ledger."""


class NoProgress:
    """An audience that shows nothing."""

    def doing(self, task: str | None, text: str) -> None:
        pass

    def say(self, text: str) -> None:
        pass
