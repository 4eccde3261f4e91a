"""Asks a server which models it has. That is free, so it can be done before a run starts."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import httpx2

from sdd.domain.errors import UsageError
from sdd.system.secrets import mask

GEMINI_URL = "https://generativelanguage.googleapis.com"
_SECONDS = 10
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class ModelList:
    base_url: str
    path: str
    headers: Mapping[str, str] = field(compare=False, repr=False)
    """With the key."""

    def names(self) -> list[str] | None:
        """Empty for a refused key, and None if the server does not say."""
        with suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError):
            answer = self._get(self.headers)
            if answer.status_code == 401 or "API_KEY_INVALID" in answer.text:
                return []
            body = answer.json()
            entries, name = (body["data"], "id") if "data" in body else (body["models"], "name")
            return [str(entry[name]).removeprefix("models/") for entry in entries or ()]
        return None

    def needs_key(self) -> bool:
        """Whether the server refuses its list to a request with no key."""
        with suppress(httpx2.HTTPError, httpx2.InvalidURL):
            answer = self._get({})
            # Google answers 403, but so does a gateway that passes on only model calls.
            refusals = ("API_KEY_INVALID", "unregistered callers")
            return answer.status_code == 401 or any(words in answer.text for words in refusals)
        return False

    def _get(self, headers: Mapping[str, str]) -> httpx2.Response:
        url = httpx2.URL(f"{self.base_url.rstrip('/')}/{self.path}")
        try:
            return httpx2.get(url, headers=headers, timeout=_SECONDS)
        except httpx2.ConnectError as error:
            if url.host not in _THIS_MACHINE:  # it may be an outage, which the run waits out
                raise
            raise UsageError(
                f"cannot connect to {url.netloc.decode()} ({error}). Start the model's server, or "
                "correct its base URL."
            ) from error


def require_usable_proxy() -> None:
    try:
        httpx2.Client(verify=False).close()  # it sends nothing, so it need load no certificates
    except (ValueError, httpx2.InvalidURL) as error:
        raise UsageError(
            "ALL_PROXY, HTTPS_PROXY and HTTP_PROXY must be URLs that start with http://, https://, "
            f"socks5:// or socks5h://, and NO_PROXY a list of hosts ({mask(str(error))})"
        ) from error


def openai_list(base_url: str, key: str) -> ModelList:
    return ModelList(base_url, "models", {"authorization": f"Bearer {key}"})


def gemini_list(base_url: str, key: str) -> ModelList:
    return ModelList(base_url, "v1beta/models?pageSize=1000", {"x-goog-api-key": key})
