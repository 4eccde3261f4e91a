"""The parts of a request that a gateway, a local server or an older model may refuse."""

import re
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, cast

from anthropic.types.beta import BetaMessageParam

from sdd.backends.effort import at_least_low

Feature: TypeAlias = Literal[
    "fallback",
    "compaction",
    "effort",
    "thinking",
    "one-hour caching",
    "automatic caching",
    "caching",
    "the longest replies",
    "long replies",
]

_REPLY_LIMIT = r"max_(completion_|output_)?tokens"
# No error code names a refused field, so this goes by the field's name in the message.
_NAMED_BY: dict[Feature, str] = {
    "fallback": r"fallback",
    "compaction": r"context.management|compact|beta",
    "effort": r"output_config|effort",
    "thinking": r"thinking|adaptive",
    "one-hour caching": r"\bttl\b",
    "automatic caching": r"cache_control|caching",
    "caching": r"cache_control|caching",
    "the longest replies": _REPLY_LIMIT,
    "long replies": _REPLY_LIMIT,
}
OPTIONAL: frozenset[Feature] = frozenset(("fallback", "one-hour caching"))
"""Sent only with the calls that need them."""


class Features:
    """What one model's server has been seen to accept."""

    def __init__(self) -> None:
        self.refused: frozenset[Feature] = frozenset()
        self.is_proven = False

    def suspects(self, complaint: str, without: frozenset[Feature]) -> list[Feature]:
        """The next features to drop after a rejected request; empty if dropping cannot help."""
        remaining = [feature for feature in _NAMED_BY if feature not in without]
        named = [feature for feature in remaining if re.search(_NAMED_BY[feature], complaint, re.I)]
        if named or self.is_proven:
            return named[:1]
        # Losing caching costs the most, and nearly every server supports it.
        return [feature for feature in remaining if feature != "caching"]


def parameters(
    system: str,
    messages: Sequence[BetaMessageParam],
    effort: str | None,
    without: frozenset[Feature],
    wanted: frozenset[Feature] = frozenset(),
) -> dict[str, Any]:
    """Keyword arguments for the SDK's `stream`. `wanted` names the optional features to use."""
    without |= OPTIONAL - wanted
    longest = 64_000 if "the longest replies" in without else 128_000
    params: dict[str, Any] = {
        "max_tokens": 8_192 if "long replies" in without else longest,
        "system": system,
        "messages": messages,
    }
    if "compaction" not in without:
        params.setdefault("betas", []).append("compact-2026-01-12")
        params["context_management"] = {"edits": [{"type": "compact_20260112"}]}
    if "fallback" not in without:
        params.setdefault("betas", []).append("server-side-fallback-2026-07-01")
        params["fallbacks"] = "default"
    if effort and "effort" not in without:
        params["output_config"] = {"effort": at_least_low(effort)}
    if "thinking" not in without:
        params["thinking"] = {"type": "adaptive"}
    if "caching" not in without:
        lifetime = {} if "one-hour caching" in without else {"ttl": "1h"}
        cached = {"cache_control": {"type": "ephemeral"} | lifetime}
        # One cache breakpoint is shared by the role's dispatches; one is for this conversation.
        params["system"] = [{"type": "text", "text": system} | cached]
        params |= (
            {"messages": _with_last_block(messages, cached)}
            if "automatic caching" in without
            else cached
        )
    return params


def _with_last_block(messages: Sequence[BetaMessageParam], fields: dict[str, Any]) -> list[object]:
    *blocks, last = cast(list[dict[str, object]], messages[-1]["content"])
    return [*messages[:-1], {**messages[-1], "content": [*blocks, last | fields]}]
