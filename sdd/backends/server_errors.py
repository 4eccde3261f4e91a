"""Reads a model server's error, whether sdd got it itself or an agent passed it on."""

import json
import re
from contextlib import suppress

_EXCEEDED_QUOTA = re.compile(r"Quota exceeded for metric: (?:\S+/)?(.*)")
_NO_QUOTA = re.compile(r"\blimit: 0\b(?!\.\d)", re.I)
_ABOVE_THE_RATE = re.compile(r"request too large.* tokens per ", re.I)


def server_words(body: object) -> str:
    """The message, out of the JSON around it. Gemini's client wraps it in JSON twice."""
    if isinstance(body, str) and body.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    match body:
        case {"error": inner} if inner:
            return server_words(inner)
        case {"message": inner} if inner:
            return server_words(inner)
        case [dict() as inner]:
            return server_words(inner)
    return _quota_first(str(body))


def has_no_quota(words: str) -> bool:
    """Gemini names a time to retry even for a model that the key's plan leaves out."""
    return bool(_NO_QUOTA.search(words))


def is_above_the_rate(words: str) -> bool:
    """One request is larger than a whole minute's allowance, so no wait lets it through."""
    return bool(_ABOVE_THE_RATE.search(words))


def _quota_first(words: str) -> str:
    """Gemini names the quota after more general advice than sdd's messages have room for."""
    if not (quotas := _EXCEEDED_QUOTA.findall(words)):
        return words
    quota = next(filter(has_no_quota, quotas), quotas[0])
    return f"Quota exceeded for {quota}. {_EXCEEDED_QUOTA.sub('', words).replace('* ', '')}"
