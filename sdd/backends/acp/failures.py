"""Sorts an agent's errors. Most agents pass on only the provider's words, so those are read too."""

import re

from sdd.backends.acp.agent import Agent, ProviderError
from sdd.backends.base import BackendFailure
from sdd.backends.server_errors import KINDS, Cause, ServerError, unusable_model
from sdd.domain.errors import UsageError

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
    hint: Cause | None = None
    if _RATE_LIMIT.search(error.message):
        hint = "rate"
    elif agents_wait_s is not None or _OUTAGE.search(error.message):
        hint = "outage"
    said = ServerError(error.message, error.status or 0, hint=hint)
    if said.cause == "key":
        return UsageError(f"{agent.name} has no login that works ({said}). {agent.login_remedy}")
    if said.cause in ("model", "tools"):
        return unusable_model(agent.name, model, said)
    if said.cause == "context":
        return BackendFailure("spoiled", f"the model's context is full ({said})")
    # A short wait is only the agent's first guess, while sdd's own grows with each failure.
    delay = agents_wait_s if agents_wait_s and agents_wait_s > 5 else _delay(error.message)
    kind = KINDS.get(said.cause, "spoiled")
    return BackendFailure(kind, f"{agent.name}: {said}", retry_after_s=delay)


def _delay(words: str) -> float | None:
    if not (named := _DELAY.search(words)):
        return None
    parts = re.findall(r"([\d.]+)(ms|[hms])", named[1].lower())
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in parts)
