"""The built-in agent on any OpenAI-compatible server or Gemini's API, through pydantic-ai."""

from sdd.backends.base import Backend, Options
from sdd.backends.direct.loop import DirectBackend
from sdd.backends.model_lists import require_usable_proxy
from sdd.backends.openai.endpoints import Endpoint, endpoint_of
from sdd.system.extras import require_extra


def create(options: Options) -> Backend:
    for module in ("openai", "google.genai"):  # pydantic-ai may have come without them
        require_extra("openai", module)
    require_usable_proxy()
    lists = {model: endpoint.model_list for model, endpoint in _endpoints(options).items()}
    from sdd.backends.openai.model import connect  # slow to import

    return DirectBackend("openai", options, connect, lists)


def find_login(options: Options) -> str | None:
    logins = (f"{e.key_variable} for {e.server}" for e in _endpoints(options).values())
    return ", ".join(dict.fromkeys(logins)) or None


def _endpoints(options: Options) -> dict[str, Endpoint]:
    """Raises UsageError if a model's key is missing."""
    return {model: endpoint_of(model) for model in options.models_in_use.get("openai", ())}
