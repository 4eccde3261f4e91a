"""A conversation as a request to the Messages API."""

from collections.abc import Collection, Sequence
from typing import Any

from sdd.backends.base import Request
from sdd.backends.direct.conversation import Answer, Conversation, Entry, Message, Prompt
from sdd.backends.direct.model import Feature
from sdd.backends.effort import at_least_low

_REPLY_LIMIT = r"max_(completion_|output_)?tokens"
_CACHING = r"cache_control|caching"
FALLBACK = Feature("fallback", r"fallback")


def features_for(request: Request) -> list[Feature]:
    # A writer's conversation waits through checks and a review before its fix round.
    for_an_hour = [Feature("one-hour caching", r"\bttl\b")] if request.rights.edit else []
    return [
        Feature("compaction", r"context.management|compact|beta"),
        Feature("effort", r"output_config|effort"),
        Feature("thinking", r"thinking|adaptive"),
        *for_an_hour,
        Feature("automatic caching", _CACHING),
        # Losing this costs the most, and nearly every server supports it.
        Feature("caching", _CACHING, is_basic=True),
        Feature("the longest replies", _REPLY_LIMIT),
        Feature("long replies", _REPLY_LIMIT),
    ]


def parameters(
    conversation: Conversation, effort: str | None, using: Collection[str]
) -> dict[str, Any]:
    """Keyword arguments for the SDK's `create`. `using` names the features."""
    longest = 128_000 if "the longest replies" in using else 64_000
    messages = _messages(conversation.entries)
    params: dict[str, Any] = {
        "max_tokens": longest if "long replies" in using else 8_192,
        "system": conversation.system,
        "messages": messages,
        "tools": [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in conversation.tools
        ],
    }
    if "compaction" in using:
        params.setdefault("betas", []).append("compact-2026-01-12")
        params["context_management"] = {"edits": [{"type": "compact_20260112"}]}
    if "fallback" in using:
        params.setdefault("betas", []).append("server-side-fallback-2026-07-01")
        params["fallbacks"] = "default"
    if effort and "effort" in using:
        params["output_config"] = {"effort": at_least_low(effort)}
    if "thinking" in using:
        params["thinking"] = {"type": "adaptive"}
    if "caching" in using:
        lifetime = {"ttl": "1h"} if "one-hour caching" in using else {}
        cached = {"cache_control": {"type": "ephemeral"} | lifetime}
        # One cache breakpoint is shared by the role's dispatches; one is for this conversation.
        params["system"] = [{"type": "text", "text": conversation.system} | cached]
        if "automatic caching" in using:
            params |= cached
        else:
            *blocks, last = messages[-1]["content"]
            messages[-1] = messages[-1] | {"content": [*blocks, last | cached]}
    return params


def _messages(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for entry in entries:
        if isinstance(entry, Message):
            messages.append(entry.wire)
        else:
            is_same_turn = messages and messages[-1]["role"] == "user"
            earlier = messages.pop()["content"] if is_same_turn else []
            messages.append({"role": "user", "content": [*earlier, _block(entry)]})
    return messages


def _block(entry: Prompt | Answer) -> dict[str, Any]:
    if isinstance(entry, Prompt):
        return {"type": "text", "text": entry.text}
    block: dict[str, Any] = {"type": "tool_result", "tool_use_id": entry.call_id}
    block["content"] = entry.result.text
    if media := entry.result.media:
        source = {"type": "base64", "media_type": media.type, "data": media.base64}
        block["content"] = [{"type": "image" if media.is_image else "document", "source": source}]
        if media.caption:
            block["content"].append({"type": "text", "text": media.caption})
    if entry.result.is_error:
        block["is_error"] = True
    return block
