"""Turns a session's updates into the transcript and the live view."""

import json

from acp import schema

from sdd.backends.base import Activity, Emit, Said
from sdd.backends.direct.tools import sendable
from sdd.domain.text import one_line


class Transcript:
    def __init__(self, emit: Emit, *, with_tools: bool) -> None:
        """sdd's tools write their own entries, so `with_tools` is for an agent that has others."""
        self._emit, self._with_tools = emit, with_tools
        self._message: list[str] = []

    def add(self, update: object) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._message.append(text)
            case schema.AgentThoughtChunk():
                self._emit(Activity("thinking"))
            case schema.ToolCallStart() if self._with_tools:
                self.flush()
                arguments = json.dumps(update.raw_input or {}, ensure_ascii=False)
                self._emit(Activity(sendable(one_line(update.title, 120))))
                self._emit(Said("tool_call", sendable(f"{update.title} {arguments}")))
            case schema.ToolCallProgress(status="completed" | "failed") if self._with_tools:
                blocks = (getattr(part, "content", None) for part in update.content or ())
                texts = [b.text for b in blocks if isinstance(b, schema.TextContentBlock)]
                self._emit(Said("tool_result", sendable("\n".join(texts) or str(update.status))))

    def flush(self) -> None:
        """Ends the message, which comes in pieces."""
        text, self._message = "".join(self._message), []
        if text.strip():
            self._emit(Said("assistant", sendable(text)))
