"""Finds a model that is not served before the run starts, and so before another role has spent."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, ModelAPIError
from pydantic_ai.messages import ModelRequest

from sdd.backends.openai.clients import http_client, model_at
from sdd.backends.openai.endpoints import Endpoint, endpoint_of
from sdd.backends.openai.failures import translated
from sdd.domain.errors import UsageError

_SECONDS = 10


def require_served(models: Sequence[str]) -> None:
    """Raises UsageError for a refused key or model. A server that does not answer passes."""
    endpoints = {model: endpoint_of(model) for model in models}
    listed = {endpoint: _listed(endpoint) for endpoint in set(endpoints.values())}
    for model, endpoint in endpoints.items():
        if (names := listed[endpoint]) is not None and model not in names:
            with ThreadPoolExecutor(1) as thread:  # the caller's thread may have an event loop
                thread.submit(asyncio.run, _try(endpoint, model, names)).result()


def _listed(endpoint: Endpoint) -> list[str] | None:
    """The server's models: none for a refused key, and None if it does not say."""
    if endpoint.api == "gemini":
        path, headers = "v1beta/models?pageSize=1000", {"x-goog-api-key": endpoint.key}
        field, name = "models", "name"
    else:
        path, headers = "models", {"authorization": f"Bearer {endpoint.key}"}
        field, name = "data", "id"
    with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
        url = f"{endpoint.url.rstrip('/')}/{path}"
        answer = httpx2.get(url, headers=headers, timeout=_SECONDS)
        if answer.status_code == 401 or "API_KEY_INVALID" in answer.text:
            return []
        return [str(entry[name]).removeprefix("models/") for entry in answer.json()[field] or ()]
    return None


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
