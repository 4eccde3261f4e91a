"""Where a model is served, and with which key, from the environment."""

import os
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from httpx2 import URL, InvalidURL

from sdd.backends.model_lists import GEMINI_URL, ModelList, gemini_list, openai_list
from sdd.domain.errors import UsageError
from sdd.system.environment import first_set

Api: TypeAlias = Literal["chat", "responses", "openrouter", "gemini"]

# OpenAI's chat completions refuse tools while a current model reasons.
API_OF_HOST: dict[str, Api] = {"api.openai.com": "responses", "openrouter.ai": "openrouter"}


@dataclass(frozen=True)
class Endpoint:
    api: Api
    url: str
    key_variable: str
    key: str = field(repr=False)

    @property
    def server(self) -> str:
        return URL(self.url).netloc.decode()

    @property
    def model_list(self) -> ModelList:
        return (gemini_list if self.api == "gemini" else openai_list)(self.url, self.key)


def endpoint_of(model: str) -> Endpoint:
    """A Gemini model goes to Google, unless only a compatible server is set up."""
    set_up = first_set(os.environ, "GEMINI_API_KEY", "OPENAI_BASE_URL")
    if model.startswith("gemini-") and set_up != "OPENAI_BASE_URL":
        url = _url("GOOGLE_GEMINI_BASE_URL", GEMINI_URL)
        return Endpoint("gemini", str(url), "GEMINI_API_KEY", _key("GEMINI_API_KEY", model, ""))
    url = _url("OPENAI_BASE_URL", "https://api.openai.com/v1")
    if url.path.rstrip("/").endswith("/chat/completions"):
        raise UsageError("OPENAI_BASE_URL must not end in /chat/completions, which is added to it")
    advice = (
        ", to any short word if the server needs none"
        if first_set(os.environ, "OPENAI_BASE_URL")
        else ", and OPENAI_BASE_URL for a server other than OpenAI's. For Gemini, set "
        "GEMINI_API_KEY and name a gemini-* model with --model"
    )
    key = _key("OPENAI_API_KEY", model, advice)
    return Endpoint(API_OF_HOST.get(url.host, "chat"), str(url), "OPENAI_API_KEY", key)


def _url(variable: str, default: str) -> URL:
    bad_url = UsageError(f"{variable} must be a URL that starts with http:// or https://")
    try:
        url = URL(os.environ.get(variable, "").strip() or default)
    except InvalidURL as error:
        raise bad_url from error
    if url.scheme not in ("http", "https") or not url.host:
        raise bad_url
    return url


def _key(variable: str, model: str, advice: str) -> str:
    if not (key := os.environ.get(variable, "").strip()):
        raise UsageError(f"no API key for {model}. Set {variable}{advice}")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a stray character")
    return key
