"""A conversation's messages.

A turn that the model has answered never changes: the API refuses that, and the cache would miss.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from anthropic.types.beta import (
    BetaContentBlock,
    BetaContentBlockParam,
    BetaMessage,
    BetaMessageParam,
)

from sdd.backends.direct.tools import sendable
from sdd.backends.saved_conversations import SavedConversations


class Conversation:
    def __init__(self, folder: Path, setting: str, resume: str | None) -> None:
        self._saved = SavedConversations(folder, setting)
        self.messages: list[BetaMessageParam] = [] if resume is None else self._saved.load(resume)
        self.has_advanced = False

    def tell(self, *texts: str) -> None:
        self.answer([{"type": "text", "text": sendable(text)} for text in texts if text.strip()])

    def answer(self, blocks: Sequence[BetaContentBlockParam]) -> None:
        if self.messages and self.messages[-1]["role"] == "user":
            unanswered = cast(list[BetaContentBlockParam], self.messages.pop()["content"])
            blocks = [*unanswered, *blocks]
        self.messages.append({"role": "user", "content": list(blocks)})

    def hear(self, reply: BetaMessage) -> None:
        # The API can return empty replies and text blocks, but rejects them as input.
        blocks = [block for block in reply.content if block.type != "text" or block.text.strip()]
        if any("thinking" not in block.type for block in blocks):
            self.messages.append({"role": "assistant", "content": list(map(_as_sent, blocks))})
            self.has_advanced = True

    def save(self) -> str:
        return self._saved.save(self.messages)


def _as_sent(block: BetaContentBlock) -> BetaContentBlockParam:
    if block.type == "text":  # the SDK adds fields of its own to these
        return {"type": "text", "text": block.text}
    return cast(BetaContentBlockParam, block.to_dict(mode="json", warnings=False))
