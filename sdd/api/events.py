"""What `on_event` is told while a command runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from sdd.domain.facts import AttemptStarted
from sdd.store.journal import Entry


@dataclass(frozen=True)
class Event:
    kind: Literal["ledger", "dispatch", "activity", "warning"]
    text: str
    """A ledger line; the role that is dispatched; what is going on; or the warning."""
    task: str | None = None


OnEvent: TypeAlias = Callable[[Event], object]


@dataclass(frozen=True)
class EventProgress:
    """A run's progress, as events."""

    send: OnEvent

    def on_entry(self, entry: Entry) -> None:
        task = next(iter(entry.fact.tasks), None)
        for line in entry.lines:
            self.send(Event("ledger", line, task))
        if isinstance(entry.fact, AttemptStarted):
            self.send(Event("dispatch", entry.fact.role, task))

    def doing(self, task: str | None, text: str) -> None:
        self.send(Event("activity", text, task))

    def say(self, text: str) -> None:
        self.send(Event("warning", text))
