"""One streamed call to the Messages API."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeAlias, cast

import anthropic
import httpx2
from anthropic.lib.streaming import BetaAsyncMessageStream
from anthropic.types.beta import BetaMessage, BetaRawMessageStreamEvent

from sdd.backends.anthropic.clients import Client, client_for, model_id, server_of, signs_in_late
from sdd.backends.anthropic.failures import translated
from sdd.backends.anthropic.replies import notes_on, reply_of, size_of
from sdd.backends.anthropic.requests import FALLBACK, features_for, parameters
from sdd.backends.anthropic.usage import usage_per_call
from sdd.backends.base import Activity, BackendFailure, Emit, Request, Said
from sdd.backends.direct.conversation import Conversation, Message
from sdd.backends.direct.model import Feature, Model, Reply, report_usage
from sdd.system.secrets import mask

_Events: TypeAlias = anthropic.AsyncStream[BetaRawMessageStreamEvent]

_DOING = {"thinking": "thinking", "text": "writing", "compaction": "compacting its context"}


@asynccontextmanager
async def connect(provider: str, request: Request, emit: Emit) -> AsyncIterator[Model]:
    async with client_for(provider) as client:
        yield _Claude(client, request, emit)


class _Claude:
    def __init__(self, client: Client, request: Request, emit: Emit) -> None:
        self._client, self._request, self._emit = client, request, emit
        self.server = server_of(client)
        self.features: Sequence[Feature] = features_for(request)

    async def reply(self, conversation: Conversation, without: frozenset[str]) -> Reply:
        """What a classifier refuses is asked for once more, with the API's fallback model allowed,
        since classifiers misfire on benign security work."""
        if _has_fallen_back(conversation):
            self._allow_fallback()
        using = {feature.name for feature in self.features} - without
        try:
            async with await self._open(conversation, using) as events:
                reply = await self._read(events, conversation, "one-hour caching" in using)
        except (anthropic.AnthropicError, httpx2.HTTPError) as error:
            raise translated(error, self.server, self._request.model) from error
        # Only a classifier says why.
        if reply.ending == "refused" and reply.why and FALLBACK.name not in using | without:
            self._emit(Said("runtime", f"Refused ({reply.why}). Trying with a fallback model."))
            self._allow_fallback()
            return Reply("paused")
        return reply

    def _allow_fallback(self) -> None:
        self.features = [FALLBACK, *features_for(self._request)]

    async def _open(self, conversation: Conversation, using: Collection[str]) -> _Events:
        # The cloud clients have the same method, but their types do not declare it.
        messages = cast(anthropic.AsyncAnthropic, self._client).beta.messages
        params = parameters(conversation, self._request.effort, using)
        model = model_id(self._client, self._request.model)
        params["timeout"] = self._request.max_silence_s or anthropic.not_given
        try:
            return cast(_Events, await messages.create(model=model, stream=True, **params))
        except Exception as error:
            if isinstance(error, anthropic.AnthropicError) or not signs_in_late(self._client):
                raise
            raise anthropic.CredentialsError(str(error)) from error

    async def _read(
        self, events: _Events, conversation: Conversation, is_for_an_hour: bool
    ) -> Reply:
        stream: BetaAsyncMessageStream[None] = BetaAsyncMessageStream(events, anthropic.not_given)
        message: BetaMessage | None = None
        try:
            async for event in stream:
                if event.type == "message_start":
                    message = stream.current_message_snapshot  # it grows with each event
                elif event.type == "content_block_start" and event.content_block.type in _DOING:
                    self._emit(Activity(_DOING[event.content_block.type]))
        except (ValueError, IndexError, AttributeError):  # from the SDK's assembly of the events
            if not (message and message.stop_reason):  # or else only its usage is missing
                await _read_final_usage(events, message)
                return Reply("malformed", "text that the SDK cannot parse")
        finally:
            if message:
                reported = usage_per_call(message.usage, is_for_an_hour) if message.usage else ()
                report_usage(self._emit, list(reported), conversation, size_of(message.content))
        if message:
            for note in notes_on(message):
                self._emit(Said("runtime", mask(note)))
            return reply_of(message)
        if "stream" not in events.response.headers.get("content-type", "stream"):
            raise BackendFailure("fatal", "the server did not stream a reply; check the base URL")
        return Reply("broken")


async def _read_final_usage(events: _Events, message: BetaMessage | None) -> None:
    """Reads on to the count at the stream's end, since a reply that is lost is still billed."""
    with suppress(anthropic.AnthropicError, httpx2.HTTPError, ValueError):
        async for event in events:
            if event.type == "message_delta" and event.usage and message and message.usage:
                message.usage.output_tokens = event.usage.output_tokens


def _has_fallen_back(conversation: Conversation) -> bool:
    messages = [entry.wire for entry in conversation.entries if isinstance(entry, Message)]
    return any(block["type"] == "fallback" for wire in messages for block in wire["content"])
