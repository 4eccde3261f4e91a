"""pydantic-ai's model for each API. Retries are left to `sdd.effects.agents`."""

from typing import cast

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from sdd.backends.effort import at_least_low
from sdd.backends.openai.endpoints import Endpoint


def model_at(endpoint: Endpoint, name: str, http: httpx2.AsyncClient) -> Model:
    """Sends no request. Each SDK takes seconds to import, so only the one in use is."""
    return (_gemini if endpoint.api == "gemini" else _openai)(endpoint, name, http)


def _gemini(endpoint: Endpoint, name: str, http: httpx2.AsyncClient) -> Model:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(
        api_key=endpoint.key,
        base_url=endpoint.url,
        http_client=http,
        retry_options=HttpRetryOptions(attempts=1),
    )
    return GoogleModel(name, provider=provider)


def _openai(endpoint: Endpoint, name: str, http: httpx2.AsyncClient) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    from sdd.backends.openai.chat_model import ChatModel

    client = AsyncOpenAI(
        base_url=endpoint.url, api_key=endpoint.key, http_client=http, max_retries=0
    )
    if endpoint.api == "responses":
        return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client))
    profile = OpenAIModelProfile(
        openai_chat_streaming_requires_finish_reason=True,  # or a cut stream passes for a reply
        openai_chat_function_tools_require_reasoning_off=False,  # a gateway may allow both
    )
    # Any other name is not OpenRouter's, and its answer says so better than the library.
    if endpoint.api == "openrouter" and "/" in name:
        router = OpenRouterProvider(openai_client=client)
        return OpenRouterModel(name, provider=router, profile=profile)
    return ChatModel(name, provider=OpenAIProvider(openai_client=client), profile=profile)


def settings(endpoint: Endpoint, effort: str | None, is_resumed_later: bool) -> ModelSettings:
    chosen: dict[str, object] = {}
    if effort and endpoint.api in ("chat", "responses"):
        # `thinking` is dropped for a model that the library does not know.
        chosen["openai_reasoning_effort"] = at_least_low(effort)
    elif effort:
        chosen["thinking"] = effort
    if endpoint.api == "responses":
        chosen["openai_store"] = False
    if endpoint.api == "openrouter":  # Anthropic's models cache only when asked
        chosen["cache"] = "1h" if is_resumed_later else True
    return cast(ModelSettings, chosen)
