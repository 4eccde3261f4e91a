"""A conversation as pydantic-ai's messages, and its response as a reply."""

import base64

from pydantic import ValidationError
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from sdd.backends.base import BackendFailure
from sdd.backends.direct.conversation import Answer, Conversation, Message, Prompt
from sdd.backends.direct.model import Ending, Reply, ToolCall
from sdd.domain.text import parse_json

_ENDINGS: dict[str | None, Ending] = {
    "length": "cut off",
    "error": "malformed",
    "content_filter": "refused",
}


def messages_of(conversation: Conversation) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    for entry in conversation.entries:
        if isinstance(entry, Message):
            messages.append(_restored(entry))
            continue
        parts: list[ModelRequestPart] = []
        if not messages:
            parts = [SystemPromptPart(conversation.system)]
        elif isinstance(messages[-1], ModelRequest):
            parts = [*messages[-1].parts]
            messages.pop()
        # Many chat templates refuse two user messages in a row.
        if isinstance(entry, Prompt) and parts and isinstance(parts[-1], UserPromptPart):
            parts[-1] = UserPromptPart(f"{parts[-1].content}\n\n{entry.text}")
        else:
            parts.append(_part(entry))
        messages.append(ModelRequest(parts))
    return messages


def _restored(message: Message) -> ModelMessage:
    try:
        return ModelMessagesTypeAdapter.validate_python([message.wire])[0]
    except ValidationError as error:
        raise BackendFailure("spoiled", "the saved conversation is damaged") from error


def _part(entry: Prompt | Answer) -> ModelRequestPart:
    if isinstance(entry, Prompt):
        return UserPromptPart(entry.text)
    if media := entry.result.media:
        content = BinaryContent(base64.b64decode(media.base64), media_type=media.type)
        shown = [content, media.caption] if media.caption else content
        return ToolReturnPart(entry.tool, shown, entry.call_id)
    return ToolReturnPart(entry.tool, entry.result.text, entry.call_id)


def reply_of(response: ModelResponse) -> Reply:
    details, text = response.provider_details or {}, response.text or ""
    why = details.get("refusal") or details.get("finish_reason") or response.finish_reason or ""
    calls = [ToolCall(c.tool_call_id, c.tool_name, _arguments(c)) for c in response.tool_calls]
    (wire,) = ModelMessagesTypeAdapter.dump_python([response], mode="json")
    return Reply(
        _ENDINGS.get(response.finish_reason, "complete" if why else "broken"),
        why,
        text,
        calls,
        Message(wire, size_of(response)) if calls or text.strip() else None,
    )


def size_of(response: ModelResponse) -> int:
    fields = ("content", "args")
    return sum(len(str(getattr(part, name, ""))) for part in response.parts for name in fields)


def _arguments(call: ToolCallPart) -> object:
    """Text that is not JSON stays text, and the model is told so."""
    if not isinstance(call.args, str):
        return call.args or {}
    try:
        return parse_json(call.args or "{}")
    except ValueError:
        return call.args
