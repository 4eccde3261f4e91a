"""Finds a model that is not served before the run starts, and so before another role has spent."""

from collections.abc import Sequence

import anthropic
import httpx2

from sdd.backends.anthropic.clients import connect
from sdd.backends.anthropic.failures import translated
from sdd.backends.base import Options
from sdd.backends.blocking import run_blocking
from sdd.backends.model_lists import require_started
from sdd.backends.table import DEFAULT_MODELS
from sdd.domain.errors import UsageError

_SECONDS = 10


def require_listed(options: Options) -> bool:
    """Raises UsageError for a refused key or model. Returns whether the server lists them all."""
    models = options.models_in_use.get("anthropic", ())
    is_usual = len(models) == 1 or set(models) <= set(DEFAULT_MODELS["anthropic"].values())
    if is_usual and len(options.models_in_use) == 1:
        return False  # the run's first call tries the key, and no later role has a wrong name
    if not models or options.provider != "anthropic":  # the clouds have no such list
        return False
    return run_blocking(_require_listed(models))


async def _require_listed(models: Sequence[str]) -> bool:
    async with connect("anthropic") as client:
        assert isinstance(client, anthropic.AsyncAnthropic)
        if (listed := await _listed(client)) is None:
            return False
        for model in models:
            if model not in listed:
                await _try(client, model)
    return set(models) <= set(listed)


async def _listed(client: anthropic.AsyncAnthropic) -> list[str] | None:
    """Empty for a refused key, and None if the server does not say."""
    try:
        answer = await client.models.with_raw_response.list(limit=1000, timeout=_SECONDS)
        return [entry["id"] for entry in answer.http_response.json()["data"]]
    except anthropic.AuthenticationError:
        return []
    except anthropic.APIConnectionError as error:
        if isinstance(error.__cause__, httpx2.ConnectError):
            require_started(client.base_url, error.__cause__)
        return None
    except (anthropic.AnthropicError, ValueError, LookupError, TypeError):
        return None


async def _try(client: anthropic.AsyncAnthropic, model: str) -> None:
    """The list leaves out aliases, so a request for one token decides. A refused one is free."""
    try:
        await client.messages.with_raw_response.create(
            model=model,
            messages=[{"role": "user", "content": "Hi"}],
            max_tokens=1,
            timeout=_SECONDS,
        )
    except anthropic.AnthropicError as error:
        if isinstance(failure := translated(error, client, model), UsageError):
            raise failure from error
