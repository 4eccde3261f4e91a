"""Finds a model that is not served before the run starts, and so before another role has spent."""

import asyncio
from collections.abc import Sequence

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, ModelAPIError
from pydantic_ai.messages import ModelRequest

from sdd.backends.blocking import run_blocking
from sdd.backends.model_lists import gemini_models, is_key_needed, openai_models
from sdd.backends.openai.clients import http_client, model_at
from sdd.backends.openai.endpoints import Endpoint, endpoint_of
from sdd.backends.openai.failures import translated
from sdd.domain.errors import UsageError

_SECONDS = 10


def require_listed(models: Sequence[str]) -> bool:
    """Raises UsageError for a refused key or model. Returns whether the lists settle them all."""
    endpoints = {model: endpoint_of(model) for model in models}
    listed = {endpoint: _listed(endpoint) for endpoint in set(endpoints.values())}
    for model, endpoint in endpoints.items():
        if (names := listed[endpoint]) is not None and model not in names:
            run_blocking(_try(endpoint, model, names))
    are_listed = all(model in (listed[endpoint] or ()) for model, endpoint in endpoints.items())
    # A list that anyone may read, as OpenRouter's, says nothing of the key.
    return are_listed and all(e.api == "gemini" or is_key_needed(e.url, "models") for e in listed)


def _listed(endpoint: Endpoint) -> list[str] | None:
    ask = gemini_models if endpoint.api == "gemini" else openai_models
    return ask(endpoint.url, endpoint.key)


async def _try(endpoint: Endpoint, name: str, listed: Sequence[str]) -> None:
    """Lists leave out aliases, so a request of a few tokens decides. A refused one is free."""
    greeting = [ModelRequest.user_text_prompt("Hi")]
    try:
        async with http_client() as http:
            model = model_at(endpoint, name, http)
            async with asyncio.timeout(_SECONDS):
                await model_request(model, greeting, model_settings={"max_tokens": 16})
    except ModelAPIError as error:
        if isinstance(failure := translated(error, endpoint), UsageError):
            few = f". It lists: {', '.join(listed)}" * (0 < len(listed) <= 12)
            raise UsageError(f"{failure}{few}") from error
    except (AgentRunError, TimeoutError):
        return
