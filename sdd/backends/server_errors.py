"""Reads a model server's error, whether sdd got it itself or an agent passed it on."""

import json
import re
from contextlib import suppress
from typing import Literal, TypeAlias

from sdd.backends.base import FailureKind
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.system.secrets import mask

Cause: TypeAlias = Literal[
    "tools",  # the model or its server cannot call them
    "model",  # unknown, or not granted
    "key",
    "size",  # one request is larger than a whole minute's allowance, so no wait lets it through
    "credit",
    "rate",
    "filter",  # a content filter blocked the request or the reply
    "context",
    "outage",
    "history",  # the server will never take this conversation again
]
KINDS: dict[Cause | None, FailureKind] = {
    "size": "fatal",
    "credit": "fatal",
    "rate": "rate_limit",
    "outage": "transient",
    "filter": "refused",
    "context": "spoiled",
    "history": "spoiled",
}
"""The other causes are the user's to mend."""

# Few servers give these a code of their own, and an agent may pass on only the words.
_NO_TOOLS = re.compile(r"not support tool|support tool use|--jinja|enable-auto-tool-choice", re.I)
_UNKNOWN_MODEL = re.compile(
    r"(invalid|unknown|not a valid) model|model (identifier|ID)|not servable"
    r"|model\b.* (not found|does not exist)",
    re.I,
)
_REFUSED_KEY = re.compile(
    r"API key (not valid|expired)|(invalid|incorrect)[ _](x-)?api.key"
    r"|no longer supported for Gemini Code Assist",
    re.I,
)
_ABOVE_THE_RATE = re.compile(r"request too large.* tokens per ", re.I)
_NO_CREDIT = re.compile(
    r"insufficient.(quota|credit|balance)|credit balance|spend(ing)?.(cap|limit)|API usage limits",
    re.I,
)
# Gemini names a time to retry even for a model that the key's plan leaves out.
_NO_QUOTA = re.compile(r"\blimit: 0\b(?!\.\d)", re.I)
_FULL_CONTEXT = re.compile(
    r"(prompt|input) is too long|context.(size|length|window|limit)|input token count"
    r"|too large to compact",
    re.I,
)
_FILTERED = re.compile(r"content.(filter|policy|management policy)|violat\w+ our usage polic", re.I)
_EXCEEDED_QUOTA = re.compile(r"Quota exceeded for metric: (?:\S+/)?(.*)")


class ServerError(Exception):
    """A call that a server refused or did not answer. As text, it is the server's own words."""

    def __init__(
        self,
        body: object,
        status: int = 0,
        *,
        code: str | None = None,
        retry_after_s: float | None = None,
        hint: Cause | None = None,
    ) -> None:
        """`status` is 0 if there is none. `hint` is a cause that only the caller can tell."""
        words = _words(body)
        super().__init__(one_line(mask(words), 400).rstrip("."))
        self.status, self.code, self.retry_after_s = status, code or "", retry_after_s
        text = f"{self.code} {body if isinstance(body, str) else words}"
        is_unknown = status == 400 and _UNKNOWN_MODEL.search(text)
        in_order: dict[Cause, object] = {
            "tools": _NO_TOOLS.search(text),
            "filter": status < 429 and _FILTERED.search(text),
            "model": status == 404 or code == "model_not_found" or is_unknown,
            "key": status in (401, 403) or _REFUSED_KEY.search(text),
            "size": _ABOVE_THE_RATE.search(text),
            "credit": status == 402 or _NO_CREDIT.search(text) or _NO_QUOTA.search(text),
            "rate": status == 429,
            "context": status == 413 or _FULL_CONTEXT.search(text),
            "outage": status in (408, 409, 499) or (status >= 500 and status != 501),
        }
        causes = (cause for cause, holds in in_order.items() if holds or cause == hint)
        self.cause: Cause | None = next(causes, hint)


def unusable_model(agent: str, model: str, words: object) -> UsageError:
    return UsageError(
        f"{agent} cannot use the model {model} ({words}). "
        "Choose one with --model, or where the config names it."
    )


def _words(body: object) -> str:
    """The message, out of the JSON around it. Gemini's client wraps it in JSON twice."""
    if isinstance(body, str) and body.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    match body:
        case {"error": inner} if inner:
            return _words(inner)
        case {"message": inner} if inner:
            return _words(inner)
        case [dict() as inner]:
            return _words(inner)
        case str() if body.lstrip().lower().startswith(("<!doctype html", "<html")):
            return "it sent a web page"
    return _quota_first(str(body))


def _quota_first(words: str) -> str:
    """Gemini names the quota after more general advice than sdd's messages have room for."""
    if not (quotas := _EXCEEDED_QUOTA.findall(words)):
        return words
    quota = next(filter(_NO_QUOTA.search, quotas), quotas[0])
    return f"Quota exceeded for {quota}. {_EXCEEDED_QUOTA.sub('', words).replace('* ', '')}"
