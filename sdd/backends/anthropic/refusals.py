"""Replies that a safety classifier declined, and those in which another model took over."""

from collections.abc import Sequence

from anthropic.types.beta import BetaMessage, BetaMessageParam


def refusal_category(reply: BetaMessage) -> str | None:
    return getattr(reply.stop_details, "category", None) if reply.stop_reason == "refusal" else None


def refusal_message(reply: BetaMessage) -> str:
    details = (refusal_category(reply), getattr(reply.stop_details, "explanation", None))
    why = ": ".join(filter(None, details))
    return f"the model refused{f' ({why})' if why else ''}; another --model may take the work"


def has_fallen_back(messages: Sequence[BetaMessageParam]) -> bool:
    blocks = (block for message in messages for block in message["content"])
    return any(isinstance(block, dict) and block["type"] == "fallback" for block in blocks)


def without_declined_work(reply: BetaMessage) -> BetaMessage:
    """The declining model's tool calls must not run, and its thinking may not be sent back."""
    blocks = list(enumerate(reply.content))
    handover = max((index for index, block in blocks if block.type == "fallback"), default=0)
    reply.content = [
        block
        for index, block in blocks
        if index >= handover or block.type in ("text", "fallback", "compaction")
    ]
    return reply
