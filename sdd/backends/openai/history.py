"""A conversation's messages, and the two ways to make them acceptable to a smaller model."""

from collections.abc import Iterator

from pydantic import ValidationError
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from sdd.backends.base import BackendFailure
from sdd.backends.direct.tools import ToolResult, sendable
from sdd.backends.saved_conversations import SavedConversations

_DROPPED = "[Left out to fit your context. If you still need it, ask for a smaller part.]"
_UNSEEN = "[You cannot be shown this kind of file.]"


class MessageHistory:
    def __init__(self, saved: SavedConversations, system: str, resume: str | None) -> None:
        self._saved, self.has_advanced = saved, False
        self.messages: list[ModelMessage] = [ModelRequest([SystemPromptPart(system)])]
        if resume is not None:
            try:
                self.messages = ModelMessagesTypeAdapter.validate_python(saved.load(resume))
            except ValidationError as error:
                raise BackendFailure("spoiled", "the saved conversation is damaged") from error

    def save(self) -> str:
        return self._saved.save(ModelMessagesTypeAdapter.dump_python(self.messages, mode="json"))

    def tell(self, *texts: str) -> None:
        request, text = self._unanswered(), sendable("\n\n".join(texts))
        # Many chat templates refuse two user messages in a row.
        if request.parts and isinstance(last := request.parts[-1], UserPromptPart):
            last.content = f"{last.content}\n\n{text}"
        else:
            request.parts = [*request.parts, UserPromptPart(text)]

    def hear(self, reply: ModelResponse) -> None:
        if reply.tool_calls or (reply.text or "").strip():  # servers refuse an empty reply as input
            self.messages.append(reply)
            self.has_advanced = True

    def answer(self, call: ToolCallPart, result: ToolResult) -> None:
        media = result.media
        content = BinaryContent(media.data, media_type=media.type) if media else result.text
        request = self._unanswered()
        request.parts = [*request.parts, ToolReturnPart(call.tool_name, content, call.tool_call_id)]

    def drop_old_results(self) -> bool:
        """Leaves out the older half of the tools' output. False if there is none left."""
        long = [part for part in self._results() if size_of(part) > 2 * len(_DROPPED)]
        left = sum(map(size_of, long)) / 2
        for part in long:
            left, part.content = left - size_of(part), _DROPPED
            if left <= 0:
                break
        return bool(long)

    def drop_media(self) -> bool:
        shown = [part for part in self._results() if part.files]
        for part in shown:
            part.content = _UNSEEN
        return bool(shown)

    def _results(self) -> Iterator[ToolReturnPart]:
        parts = (part for message in self.messages for part in message.parts)
        return (part for part in parts if isinstance(part, ToolReturnPart))

    def _unanswered(self) -> ModelRequest:
        if not isinstance(last := self.messages[-1], ModelRequest):
            self.messages.append(last := ModelRequest([]))
        return last


def size_of(part: ModelRequestPart | ModelResponsePart) -> int:
    """In characters. An image costs about as much as a page of text."""
    if isinstance(part, ToolReturnPart) and part.files:
        return 4_000
    return len(str(part.args if isinstance(part, ToolCallPart) else getattr(part, "content", "")))
