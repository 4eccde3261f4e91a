"""A coding agent on any OpenAI-compatible server or Gemini's API, through pydantic-ai.

As on the `anthropic` backend, sdd holds the conversation and runs the tools.
"""

from sdd.backends.base import Backend, Options
from sdd.backends.openai.endpoints import endpoint_of
from sdd.system.extras import require_extra


def create(options: Options) -> Backend:
    for module in ("openai", "google.genai"):  # pydantic-ai may have come without them
        require_extra("openai", module)
    for model in _models(options):
        endpoint_of(model)  # fails early if its key is missing
    from sdd.backends.openai.loop import OpenAIBackend  # slow to import

    return OpenAIBackend(options, _models(options))


def find_login(options: Options) -> str | None:
    endpoints = map(endpoint_of, _models(options))
    return ", ".join(dict.fromkeys(f"{e.key_variable} for {e.server}" for e in endpoints)) or None


def _models(options: Options) -> tuple[str, ...]:
    return options.models_in_use.get("openai", ())
