"""Reads a reply of the Messages API."""

from collections.abc import Iterator, Sequence
from typing import Any

from anthropic.types.beta import BetaContentBlock, BetaMessage

from sdd.backends.direct.conversation import Message
from sdd.backends.direct.model import Ending, Reply, ToolCall

_ENDINGS: dict[str | None, Ending] = {
    "pause_turn": "paused",
    "compaction": "paused",
    "max_tokens": "cut off",
    "server_timeout": "cut off",
    "schema_enforcement_failed": "malformed",
    "refusal": "refused",
    "model_context_window_exceeded": "context full",
    None: "broken",
}


def reply_of(message: BetaMessage) -> Reply:
    blocks, why = _kept(message.content), str(message.stop_reason)
    if message.stop_reason == "refusal":
        details = (getattr(message.stop_details, name, "") for name in ("category", "explanation"))
        why = ": ".join(filter(None, details))
    wire = {"role": "assistant", "content": list(map(_as_sent, blocks))}
    is_signed = any(getattr(block, "signature", "") for block in blocks)
    is_empty = all("thinking" in block.type for block in blocks)
    return Reply(
        _ENDINGS.get(message.stop_reason, "complete"),
        why,
        text="\n".join(block.text for block in blocks if block.type == "text"),
        calls=[ToolCall(b.id, b.name, b.input) for b in blocks if b.type == "tool_use"],
        message=None if is_empty else Message(wire, size_of(blocks), is_signed),
    )


def notes_on(message: BetaMessage) -> Iterator[str]:
    """What the server did on its own, for the transcript."""
    for block in message.content:
        if block.type == "fallback":
            yield f"{block.to.model} took over from {block.from_.model}."
        elif block.type == "compaction" and block.content:
            yield f"The context was compacted: {block.content}"


def size_of(blocks: Sequence[BetaContentBlock]) -> int:
    fields = ("text", "thinking", "input", "content")
    return sum(len(str(getattr(block, name, ""))) for block in blocks for name in fields)


def _kept(blocks: Sequence[BetaContentBlock]) -> list[BetaContentBlock]:
    """The tool calls of a model that declined must not run, and its thinking may not be sent back.
    Nor may an empty text."""
    handover = max((n for n, block in enumerate(blocks) if block.type == "fallback"), default=0)
    declined = [b for b in blocks[:handover] if b.type in ("text", "fallback", "compaction")]
    return [b for b in (*declined, *blocks[handover:]) if b.type != "text" or b.text.strip()]


def _as_sent(block: BetaContentBlock) -> dict[str, Any]:
    if block.type == "text":  # the SDK adds fields of its own to these
        return {"type": "text", "text": block.text}
    return block.to_dict(mode="json", warnings=False)
