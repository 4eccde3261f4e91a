"""Tries the models of later roles before the first dispatch, so that a wrong one wastes no work.

This is for what a backend cannot find out for free when it is loaded.
"""

import asyncio
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from sdd.backends.base import Backend, BackendFailure, CheckableBackend, Emit, Event, Request, Turn
from sdd.backends.table import BackendName
from sdd.config.settings import Config
from sdd.domain.errors import Paused, UsageError
from sdd.domain.roles import TIER_CHOOSERS, Role
from sdd.domain.text import one_line
from sdd.domain.usage import Usage
from sdd.effects.agents.model_router import ModelChoice, ModelRouter, cost_of, no_price
from sdd.effects.reporting import Progress
from sdd.system import clock
from sdd.system.rights import JUDGE
from sdd.system.secrets import mask

PROMPT = 'This is a test of the connection. Reply "OK", and call no tool.'
_SECONDS = 120
_MAX_WAIT_SECONDS = 10


class ModelCheck:
    """It waits for a dispatch, so that a command with nothing to do spends nothing."""

    def __init__(
        self, backends: Mapping[BackendName, Backend], router: ModelRouter, config: Config
    ) -> None:
        self._backends = {n: b for n, b in backends.items() if isinstance(b, CheckableBackend)}
        self._router, self._config = router, config
        self._lock, self._is_done = asyncio.Lock(), False

    async def run(self, role: Role, choice: ModelChoice, emit: Emit, progress: Progress) -> None:
        """Raises UsageError for a refused key or model. `emit` gets the cost of the requests."""
        async with self._lock:
            for name, model in () if self._is_done else self._to_try(role, choice):
                user = self._router.first_user(name, model)
                progress.say(f"trying {model} on {name}, for the {user}")
                try:
                    failure = await self._try(self._backends[name], model, emit)
                except UsageError as error:
                    raise UsageError(f"the {user} could not run: {error}") from error
                cause = failure and one_line(mask(str(failure)), 600)
                # With a fallback, an empty quota stops only the model that has it.
                if failure and failure.kind == "fatal" and not self._config.fallback:
                    raise Paused(f"the {user} could not run: {cause}. Run this again to retry.")
                if failure:
                    progress.say(f"{model} could not be checked, and the run goes on: {cause}")
            self._is_done = True

    def _to_try(self, role: Role, choice: ModelChoice) -> Iterator[tuple[BackendName, str]]:
        router = self._router
        if len({(other.backend, other.model) for other in router.choices()}) == 1:
            return
        for name in sorted(self._backends, key=lambda name: name == choice.backend):
            backend, defaults = self._backends[name], router.spec(name).models.values()
            unchecked = () if backend.has_checked_models else router.models(name)
            models = [model for model in unchecked if backend.is_on_cloud or model not in defaults]
            if role in TIER_CHOOSERS and name == choice.backend:
                # Nothing runs beside this dispatch, so it can try its own key and model.
                models = [model for model in models if model != choice.model]
            elif len(router.backends) > 1:
                models = models or [*unchecked[:1]]  # any one of them tries the key
            yield from ((name, model) for model in models)

    async def _try(self, backend: Backend, model: str, emit: Emit) -> BackendFailure | None:
        """Asks twice at most. A long outage or rate limit is left to the run, which waits."""
        failure = await self._ask(backend, model, emit, is_minimal=True)
        if not failure or (failure.retry_after_s or 0) > _MAX_WAIT_SECONDS:
            return failure
        if failure.kind in ("rate_limit", "transient"):
            await asyncio.sleep(failure.retry_after_s or 1)
        # In full, since a server may have refused the request for its lack of tools.
        return await self._ask(backend, model, emit, is_minimal=False)

    async def _ask(
        self, backend: Backend, model: str, emit: Emit, is_minimal: bool
    ) -> BackendFailure | None:
        turns, costs = count(1), list[float | None]()

        def on_event(event: Event) -> None:
            if isinstance(event, Turn) and next(turns) > 1:
                raise _Answered
            if isinstance(event, Usage) and not event.unreported:
                costs.append(cost := cost_of(self._config, model, event))
                # Only dollars are passed on: tokens would be priced as the dispatch's model's.
                emit(Usage(cost_usd=cost or 0))

        with tempfile.TemporaryDirectory() as folder, suppress(_Answered):
            request = Request(
                role="model-check",
                tier="sonnet",
                model=model,
                effort="low",
                prompt=PROMPT,
                schema={"type": "object", "properties": {"reply": {"type": "string"}}},
                rights=JUDGE,
                checkout=Path(folder),
                is_minimal=is_minimal,
            )
            try:
                async with clock.timeout(_SECONDS):
                    await backend.run(request, on_event)
            except BackendFailure as failure:
                return failure
            except TimeoutError:
                return BackendFailure("transient", "it did not answer", retry_after_s=_SECONDS)
        if self._config.budget is not None and None in costs:
            raise no_price(model)
        return None


class _Answered(Exception):
    """The model has replied, and its agent is about to call it again."""
