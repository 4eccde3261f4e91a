"""A conversation, and the saved copies that resume tokens name.

A turn that the model has answered never changes: the API refuses that, and the cache would miss.
A saved copy never changes either, so a dispatch that is repeated starts from the same place.
"""

import json
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from anthropic.types.beta import (
    BetaContentBlock,
    BetaContentBlockParam,
    BetaMessage,
    BetaMessageParam,
)

from sdd.backends.base import BackendFailure
from sdd.backends.tools import sendable
from sdd.system.environment import redact

_TOKEN = re.compile(r"[0-9a-f]{24}")


class Conversation:
    def __init__(self, folder: Path, setting: str, resume: str | None) -> None:
        """`setting` is a digest of the model, system prompt and tools. A resume must match it."""
        self._folder, self._setting = folder, setting
        self.messages = [] if resume is None else self._load(resume)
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
        token = secrets.token_hex(12)
        saved = json.dumps({"setting": self._setting, "messages": self.messages})
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._folder / f"{token}.json").write_text(redact(saved), encoding="utf-8")
        return token

    def _load(self, token: str) -> list[BetaMessageParam]:
        if not _TOKEN.fullmatch(token):
            raise BackendFailure("spoiled", "the conversation belongs to another backend")
        try:
            saved = json.loads((self._folder / f"{token}.json").read_bytes())
        except (OSError, ValueError) as error:
            raise BackendFailure("spoiled", "the saved conversation is gone or damaged") from error
        if saved["setting"] != self._setting:
            raise BackendFailure("spoiled", "the conversation had another model or other tools")
        return cast(list[BetaMessageParam], saved["messages"])


def _as_sent(block: BetaContentBlock) -> BetaContentBlockParam:
    if block.type == "text":  # the SDK adds fields of its own to these
        return {"type": "text", "text": block.text}
    return cast(BetaContentBlockParam, block.to_dict(mode="json", warnings=False))
