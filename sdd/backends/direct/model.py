"""What the loop asks of a vendor."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeAlias

from sdd.backends.base import Emit, Request, Said
from sdd.backends.direct.conversation import Conversation, Message
from sdd.domain.usage import Usage

_CHARACTERS_PER_TOKEN = 3  # few, so that an estimate errs on the high side

Ending: TypeAlias = Literal[
    "complete",
    "paused",  # the model goes on when it is asked again
    "cut off",  # for its length
    "malformed",
    "refused",  # by the model
    "filtered",  # by the server, which may take another reply
    "context full",
    "broken",  # the stream ended before the reply did
]


class ToolCall(NamedTuple):
    id: str
    tool: str
    arguments: object


@dataclass(frozen=True)
class Reply:
    ending: Ending
    why: str = ""
    """The server's own words for the ending."""
    text: str = ""
    calls: Sequence[ToolCall] = ()
    message: Message | None = None
    """None for an empty reply, which servers give but do not take back."""


class Feature(NamedTuple):
    """A part of a request that a gateway, a local server or an older model may refuse."""

    name: str
    named_by: str
    """A pattern for the server's complaint: no error code names a refused field."""
    is_basic: bool = False
    """Even the plainest request has it, unless the server names it."""


class Server(NamedTuple):
    """For the messages that tell the user what to change."""

    backend: str
    name: str
    key_advice: str
    model_advice: str = ""


class Model(Protocol):
    """One model for the length of one dispatch."""

    server: Server
    features: Sequence[Feature]
    """Those that it would use, in the order in which to suspect them."""

    async def reply(self, conversation: Conversation, without: frozenset[str]) -> Reply:
        """Makes one call, without the features so named. Raises ServerError if it is refused.

        It calls `report_usage` however the call ends, since a reply that is lost is still billed.
        """
        ...


Connect: TypeAlias = Callable[[Request, Emit], AbstractAsyncContextManager[Model]]


def report_usage(
    emit: Emit, reported: Sequence[Usage], conversation: Conversation, reply_size: int
) -> None:
    """Emits what the server reported for a call, or else an estimate: no reply is free."""
    output = sum(usage.output_tokens for usage in reported)
    if any(u.input_tokens or u.cache_read_tokens or u.cache_write_tokens for u in reported):
        for usage in reported:
            emit(usage)
    elif reply_size or output:
        emit(Said("runtime", "The server reported no usage, so it is estimated."))
        estimate = Usage(
            input_tokens=conversation.size // _CHARACTERS_PER_TOKEN,
            output_tokens=output or reply_size // _CHARACTERS_PER_TOKEN,
            estimated=True,
        )
        emit(estimate)
