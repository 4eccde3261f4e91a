"""Asks a server which models it has. That is free, so it can be done before a run starts."""

from contextlib import suppress

import httpx2

from sdd.domain.errors import UsageError

GEMINI_URL = "https://generativelanguage.googleapis.com"
_SECONDS = 10
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def openai_models(url: str, key: str) -> list[str] | None:
    return _listed(url, "models", {"authorization": f"Bearer {key}"}, "data", "id")


def gemini_models(url: str, key: str) -> list[str] | None:
    return _listed(url, "v1beta/models?pageSize=1000", {"x-goog-api-key": key}, "models", "name")


def is_key_needed(url: str, list_path: str) -> bool:
    """Whether the server refuses its list to a request with no key."""
    with suppress(httpx2.HTTPError, httpx2.InvalidURL):
        answer = _get(httpx2.URL(f"{url.rstrip('/')}/{list_path}"), {})
        # Google answers 403, but so does a gateway that passes on only model calls.
        refusals = ("API_KEY_INVALID", "unregistered callers")
        return answer.status_code == 401 or any(words in answer.text for words in refusals)
    return False


def _listed(
    url: str, path: str, headers: dict[str, str], field: str, name: str
) -> list[str] | None:
    """Empty for a refused key, and None if the server does not say."""
    with suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError):
        answer = _get(httpx2.URL(f"{url.rstrip('/')}/{path}"), headers)
        if answer.status_code == 401 or "API_KEY_INVALID" in answer.text:
            return []
        return [str(entry[name]).removeprefix("models/") for entry in answer.json()[field] or ()]
    return None


def _get(url: httpx2.URL, headers: dict[str, str]) -> httpx2.Response:
    try:
        return httpx2.get(url, headers=headers, timeout=_SECONDS)
    except httpx2.ConnectError as error:
        require_started(url, error)
        raise


def require_started(url: httpx2.URL, error: httpx2.ConnectError) -> None:
    """A server on another machine may have an outage, which the run waits out."""
    if url.host in _THIS_MACHINE:
        raise UsageError(
            f"cannot connect to {url.netloc.decode()} ({error}). Start the model's server, or "
            "correct its base URL."
        ) from error
