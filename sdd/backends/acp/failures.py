"""Sorts an agent's errors. Most agents pass on only the provider's words, so those are read too."""

import re

from sdd.backends.acp.agent import Agent, ProviderError
from sdd.backends.base import BackendFailure
from sdd.backends.server_errors import has_no_quota, is_above_the_rate, server_words
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line

_REFUSED_KEY = re.compile(r"API key (not valid|expired)|(invalid|incorrect)[ _](x-)?api.key", re.I)
_FULL_CONTEXT = re.compile(
    r"context.(length|window|size|limit)|input token count|prompt is too long|too large to compact",
    re.I,
)
_OUT_OF_MONEY = re.compile(r"insufficient.(quota|credit|balance)|spending cap|credit balance", re.I)
_RATE_LIMIT = re.compile(r"rate.limit|usage.limit|too many requests|quota", re.I)
_OUTAGE = re.compile(r"overloaded|fetch failed|timed? ?out|ECONN|(cannot|unable to) connect", re.I)
_DELAY = re.compile(
    r"(?:retry|reset|try again) (?:in|after) ((?:\d+(?:\.\d+)?(?:ms|[hms]))+)", re.I
)
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def failure_of(
    error: ProviderError, agent: Agent, model: str, agents_wait_s: float | None = None
) -> Exception:
    """`agents_wait_s` is set if the agent itself would try again after that time."""
    status, words = error.status or 0, one_line(server_words(error.message), 600)
    if status in (401, 403) or _REFUSED_KEY.search(error.message):
        return UsageError(f"{agent.name} has no login that works ({words}). {agent.login_remedy}")
    if status == 404:
        return UsageError(
            f"{agent.name} cannot use the model {model} ({words}). "
            "Choose one with --model, or where the config names it."
        )
    message = f"{agent.name}: {words}"
    # A short wait is only the agent's first guess, while sdd's own grows with each failure.
    delay = agents_wait_s if agents_wait_s and agents_wait_s > 5 else _delay(error.message)
    if status == 402 or _OUT_OF_MONEY.search(error.message):
        return BackendFailure("fatal", message)
    if has_no_quota(words) or is_above_the_rate(words):
        return BackendFailure("fatal", message)
    if status == 429 or _RATE_LIMIT.search(error.message):
        return BackendFailure("rate_limit", message, retry_after_s=delay)
    if _FULL_CONTEXT.search(error.message):
        return BackendFailure("spoiled", f"the model's context is full ({words})")
    is_outage = status >= 500 or status == 408 or _OUTAGE.search(error.message)
    if agents_wait_s is not None or is_outage:
        return BackendFailure("transient", message, retry_after_s=delay)
    return BackendFailure("spoiled", message)


def _delay(words: str) -> float | None:
    if not (named := _DELAY.search(words)):
        return None
    parts = re.findall(r"([\d.]+)(ms|[hms])", named[1].lower())
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in parts)
