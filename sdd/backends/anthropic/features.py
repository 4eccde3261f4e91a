"""The parts of a request that a gateway, a local server or an older model may refuse."""

import re
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, cast

from anthropic.types.beta import BetaMessageParam

Feature: TypeAlias = Literal[
    "compaction", "effort", "thinking", "automatic caching", "caching", "long replies"
]

# No error code names a refused field, so this goes by the field's name in the message.
_NAMED_BY: dict[Feature, str] = {
    "compaction": r"context.management|compact|beta",
    "effort": r"output_config|effort",
    "thinking": r"thinking|adaptive",
    "automatic caching": r"cache_control|caching",
    "caching": r"cache_control|caching",
    "long replies": r"max_(completion_|output_)?tokens",
}
_CACHED = {"cache_control": {"type": "ephemeral"}}
_LONG_REPLY, _SHORT_REPLY = 64_000, 8_192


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
) -> dict[str, Any]:
    """Keyword arguments for the SDK's `stream`."""
    params: dict[str, Any] = {
        "max_tokens": _SHORT_REPLY if "long replies" in without else _LONG_REPLY,
        "system": system,
        "messages": messages,
    }
    if "compaction" not in without:
        params["betas"] = ["compact-2026-01-12"]
        params["context_management"] = {"edits": [{"type": "compact_20260112"}]}
    if effort and "effort" not in without:
        params["output_config"] = {"effort": "low" if effort == "minimal" else effort}
    if "thinking" not in without:
        params["thinking"] = {"type": "adaptive"}
    if "caching" not in without:
        # One cache breakpoint is shared by the role's dispatches; one is for this conversation.
        params["system"] = [{"type": "text", "text": system} | _CACHED]
        params |= (
            {"messages": _with_cache_breakpoint(messages)}
            if "automatic caching" in without
            else _CACHED
        )
    return params


def _with_cache_breakpoint(messages: Sequence[BetaMessageParam]) -> list[object]:
    *blocks, last = cast(list[dict[str, object]], messages[-1]["content"])
    return [*messages[:-1], {**messages[-1], "content": [*blocks, last | _CACHED]}]
