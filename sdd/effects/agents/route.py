"""Decides which of a dispatch's models is asked next, and when."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from sdd.backends.base import BackendFailure
from sdd.domain.frozen import digest
from sdd.effects.agents.model_router import ModelChoice

PATIENCE_SECONDS = 120
"""A shorter outage is waited out, since a move loses the conversation and its cache."""
_MAX_SILENCE_SECONDS = 180
_MAX_BACKOFF_SECONDS = 300
_OF_A_FALLBACK = "fallback:"


@dataclass
class Outage:
    """What all dispatches know of one model's rate limit or outage."""

    since: float | None = None
    limited_until: float = 0
    """Nobody asks it before then."""
    avoided_until: float = 0
    """Until then, a dispatch that has another model takes that."""


class Route:
    """One dispatch's way through its own model and the fallback entries."""

    def __init__(
        self,
        choices: Sequence[ModelChoice],
        outages: dict[Hashable, Outage],
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        """`outages` is shared by the run's dispatches."""
        self._choices, self._outages, self._now = list(choices), outages, now
        self._first = self.choice = choices[0]
        self._has_fallback, self._backoff = len(choices) > 1, 1.0
        self._given_up: set[ModelChoice] = set()
        self._retry_at: dict[ModelChoice, float] = {}

    def start(self) -> float:
        """Makes the choice for a dispatch that has not begun. Returns the seconds to wait first."""
        self.choice = self._choices[0]
        return self._choose()

    def after_outage(self, failure: BackendFailure, may_wait: float, unanswered: float) -> float:
        """Chooses again after a rate limit or a passing failure, which came `unanswered` seconds
        after its call. Returns the seconds to wait."""
        now, outage, backoff = self._now(), self._outage(self.choice), self._backoff
        if failure.resume:  # the model has answered meanwhile, so this is no long outage
            outage.since, backoff = None, min(backoff, PATIENCE_SECONDS / 2)
        delay = backoff if failure.retry_after_s is None else max(failure.retry_after_s, 0.1)
        self._backoff = min(backoff * 2, _MAX_BACKOFF_SECONDS)
        self._retry_at[self.choice] = now + delay
        if failure.kind == "rate_limit":
            outage.limited_until = max(outage.limited_until, now + delay)
        if outage.since is None:
            outage.since = now - unanswered
        ends = self._ready_at(self.choice)
        if ends - outage.since > PATIENCE_SECONDS or ends - now > may_wait:
            has_known_end = failure.retry_after_s is not None
            back_at = ends if has_known_end else now + _MAX_BACKOFF_SECONDS
            outage.avoided_until = max(outage.avoided_until, back_at)
            self._given_up.add(self.choice)
        wait = self._choose()
        # Or two models that fail in turn would be asked for ever, and `max_wait` never reached.
        return max(wait, min(delay, backoff)) if self.choice in self._given_up else wait

    def after_rejection(self) -> float | None:
        """Drops the model that will not take this work. Returns the seconds to wait for the next,
        or None if it is the last, which stays."""
        if len(self._choices) == 1:
            return None
        self._choices.remove(self.choice)
        return self.start()

    def succeeded(self) -> None:
        self._outage(self.choice).since = None

    @property
    def in_place_of(self) -> str:
        """The role's own model, while another stands in for it."""
        return "" if self.choice == self._first else self._first.model

    @property
    def max_silence_s(self) -> float | None:
        """A model that is only slow looks like one that hangs, so the last one has no limit."""
        has_another = any(choice != self.choice for choice in self._usable())
        return _MAX_SILENCE_SECONDS if has_another else None

    def own_token(self, resume: str | None) -> str | None:
        """The conversation behind `marked_token`, if the chosen model is the one that held it."""
        if not self.in_place_of:
            return None if resume and resume.startswith(_OF_A_FALLBACK) else resume
        mark = _mark(self.choice.backend, self.choice.model)
        return resume.removeprefix(mark) if resume and resume.startswith(mark) else None

    def _usable(self) -> list[ModelChoice]:
        return [
            choice
            for choice in self._choices
            if choice not in self._given_up and self._outage(choice).avoided_until <= self._now()
        ]

    def _choose(self) -> float:
        now, usable = self._now(), self._usable()
        if self.choice not in usable:
            soonest = min(self._choices, key=lambda choice: max(self._ready_at(choice), now))
            self.choice = usable[0] if usable else soonest
        return max(self._ready_at(self.choice) - now, 0)

    def _ready_at(self, choice: ModelChoice) -> float:
        return max(self._retry_at.get(choice, 0), self._outage(choice).limited_until)

    def _outage(self, choice: ModelChoice) -> Outage:
        # A limit may be one model's, but without a fallback it is not worth a call to find out.
        key = (choice.backend, choice.model) if self._has_fallback else choice.backend
        return self._outages.setdefault(key, Outage())


def marked_token(resume: str | None, backend: str, model: str) -> str | None:
    """A fallback's resume token, marked so that no other model is asked to continue it."""
    return resume and _mark(backend, model) + resume


def _mark(backend: str, model: str) -> str:
    return f"{_OF_A_FALLBACK}{digest(backend, model)}:"
