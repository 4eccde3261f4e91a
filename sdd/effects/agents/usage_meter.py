"""Records the usage of one attempt at a dispatch, and enforces its limits."""

import asyncio
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from sdd.backends.base import Activity, BackendFailure, Event, Said, Turn
from sdd.backends.prices import price_if_hosted
from sdd.config.settings import Config
from sdd.domain.errors import Paused, UsageError
from sdd.domain.facts import AttemptEnded, AttemptFact, AttemptStarted, UsageRecorded
from sdd.domain.facts.attempts import AttemptOutcome
from sdd.domain.frozen import digest
from sdd.domain.state import State
from sdd.domain.usage import Usage
from sdd.effects.agents.model_router import DROP_THE_BUDGET, cost_of, no_price
from sdd.effects.reporting import Progress, Recorder
from sdd.store.chain import sha256
from sdd.system import clock
from sdd.system.secrets import mask

TICK_SECONDS = 30
"""A kill loses at most this much of the time that a dispatch has used or waited."""


def transcript_path(folder: Path, fact: AttemptFact) -> Path:
    return folder / "transcripts" / f"{digest(fact.step, fact.cache_key)}-{fact.attempt}.jsonl"


def spent_by(state: State, config: Config) -> float:
    """What counts against the budget. The default one leaves out what cannot be counted."""
    return state.usage.cost_usd + sum(_unpriced_usage_costs(state, config))


def budget_of(state: State, config: Config) -> float:
    return state.default_budget if config.budget is None else config.budget


def require_budget(state: State, config: Config) -> None:
    budget, spent = budget_of(state, config), spent_by(state, config)
    if round(spent, 9) >= budget:
        which = "default budget" if config.budget is None else "budget"
        raise Paused(f"the {which} {budget_reached(budget, spent)}")


def budget_reached(budget: float, spent: float) -> str:
    return (
        f"of ${budget:,.2f} is reached (${spent:,.2f} spent); run again with a higher --budget, "
        f"such as `--budget {math.ceil(max(spent + budget, 1))}`"
    )


def _unpriced_usage_costs(state: State, config: Config) -> Iterator[float]:
    """The costs of usage that was recorded before its model had a price."""
    for attempt in state.usage.attempts if state.usage.unpriced else ():
        for spent in attempt.spent:
            if spent.usage.cost_usd is not None and not spent.usage.unreported:
                continue
            if (cost := cost_of(config, attempt.began.model, spent.usage)) is not None:
                yield cost
            elif config.budget is not None and spent.usage.unreported:
                raise UsageError(
                    f"a budget is set, but the {attempt.began.role} did not report all that it "
                    f"used, so what this run has spent is not known. {DROP_THE_BUDGET} to go on."
                )
            elif config.budget is not None:
                raise no_price(attempt.began.model)
            else:
                yield price_if_hosted(attempt.began.model, spent.usage)


class UsageMeter:
    def __init__(
        self,
        began: AttemptStarted,
        recorder: Recorder,
        progress: Progress,
        config: Config,
        folder: Path,
    ) -> None:
        self._started, self._recorder, self._progress, self._config = (
            began,
            recorder,
            progress,
            config,
        )
        self._transcript = transcript_path(folder, began)
        self._key = f"{began.step}/attempt-{began.cache_key[:6]}-{began.attempt}"
        self._serials, self._turns, self._since = count(), 0, clock.now()
        self._asked_at: float | None = None
        recorder.note(self._key, began)
        self._meter = recorder.state.usage.of(began.step, began.cache_key)

    @property
    def seconds_left(self) -> float:
        return self._config.dispatch_timeout - self._meter.seconds

    @property
    def unanswered(self) -> float:
        """The seconds since the model was called, if it has said nothing since."""
        return 0 if self._asked_at is None else clock.now() - self._asked_at

    @contextmanager
    def not_timing(self) -> Iterator[None]:
        """The block's time does not count as the agent's."""
        began = clock.now()
        try:
            yield
        finally:
            self._since += clock.now() - began

    def emit(self, event: Event) -> None:
        match event:
            case Turn():
                require_budget(self._recorder.state, self._config)
                if self._meter.turns + self._turns >= self._config.max_turns:
                    limit = f"max_turns = {self._config.max_turns}"
                    raise BackendFailure("spoiled", f"it ran out of turns ({limit})")
                self._turns += 1
                self._asked_at = clock.now()
            case Usage():
                self._record(
                    event.replace(cost_usd=cost_of(self._config, self._started.model, event))
                )
            case Activity():
                self._progress.doing(next(iter(self._started.tasks), None), mask(event.text))
            case Said():
                if event.speaker != "runtime":
                    self._asked_at = None
                self._transcript.parent.mkdir(parents=True, exist_ok=True)
                entry = {"speaker": event.speaker, "text": mask(event.text)}
                with self._transcript.open("a", encoding="utf-8") as file:
                    print(json.dumps(entry), file=file)

    async def tick(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._record(Usage(cost_usd=0))

    def end(self, outcome: AttemptOutcome, **more: Any) -> AttemptEnded:
        if outcome != "done":
            self._record(Usage(cost_usd=0))
        if self._transcript.exists():
            more["transcript"] = sha256(self._transcript.read_bytes())
        ended = AttemptEnded(outcome=outcome, **self._attempt_fields(), **more)
        self._recorder.note(f"{self._key}/end", ended)
        return ended

    def waited(self, seconds: float) -> None:
        self._note(UsageRecorded(waited=seconds, **self._attempt_fields()))

    def _record(self, usage: Usage) -> None:
        now = clock.now()
        seconds = round(now - self._since, 3)
        self._note(
            UsageRecorded(usage=usage, turns=self._turns, seconds=seconds, **self._attempt_fields())
        )
        self._turns, self._since = 0, now

    def _note(self, spent: UsageRecorded) -> None:
        self._recorder.note(f"{self._key}/spent-{next(self._serials)}", spent)

    def _attempt_fields(self) -> dict[str, Any]:
        return {name: getattr(self._started, name) for name in AttemptFact.model_fields}
