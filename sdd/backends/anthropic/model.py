"""One streamed call to the model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import anthropic
import httpx2
from anthropic.lib.streaming import BetaAsyncMessageStream
from anthropic.types.beta import (
    BetaMessage,
    BetaMessageParam,
    BetaToolParam,
    BetaUsage,
)

from sdd.backends.anthropic.clients import Client, model_id, signs_in_late
from sdd.backends.anthropic.failures import complaint, is_about_parameters, translated
from sdd.backends.anthropic.features import OPTIONAL, Feature, Features, parameters
from sdd.backends.anthropic.refusals import has_fallen_back, refusal_category, without_declined_work
from sdd.backends.anthropic.usage import usage_per_call
from sdd.backends.base import Activity, BackendFailure, Emit, Request, Said, Turn
from sdd.system.environment import redact

_ACTIVITY_OF_BLOCK = {
    "thinking": "thinking",
    "text": "writing",
    "compaction": "compacting its context",
}


@dataclass(frozen=True)
class Model:
    client: Client
    features: Features
    request: Request
    system: str
    tools: Sequence[BetaToolParam]
    emit: Emit

    async def reply(self, messages: Sequence[BetaMessageParam]) -> BetaMessage:
        """Returns a complete reply. One that a classifier refused is asked for once more, with
        the vendor's fallback model allowed, since classifiers misfire on benign security work."""
        # A writer's conversation waits through checks and a review before its fix round.
        wanted: frozenset[Feature] = frozenset(["one-hour caching"] * self.request.rights.edit)
        if not has_fallen_back(messages):
            reply = await self._accepted(messages, OPTIONAL - wanted)
            if not (category := refusal_category(reply)) or "fallback" in self.features.refused:
                return reply
            self.emit(Said("runtime", f"Refused as {category}. Trying with a fallback model."))
            self.emit(Turn())
        return await self._accepted(messages, OPTIONAL - wanted - {"fallback"})

    async def _accepted(
        self, messages: Sequence[BetaMessageParam], unwanted: frozenset[Feature]
    ) -> BetaMessage:
        """Features that the server rejects are dropped from now on."""
        without = self.features.refused | unwanted
        while True:
            try:
                reply = await self._stream(messages, without)
            except (anthropic.AnthropicError, httpx2.HTTPError) as error:
                refusal = complaint(error) if is_about_parameters(error) else None
                if not (refusal and (suspects := self.features.suspects(refusal, without))):
                    raise translated(error, self.client, self.request.model) from error
                without = without.union(suspects)
                names = ", ".join(suspects)
                self.emit(Said("runtime", f"The server said: {refusal}. Trying without {names}."))
            else:
                self.features.refused |= without - unwanted
                self.features.is_proven = True
                self._transcribe(reply)
                return without_declined_work(reply)

    async def _stream(
        self, messages: Sequence[BetaMessageParam], without: frozenset[Feature]
    ) -> BetaMessage:
        reply: BetaMessage | None = None
        async with await self._open(messages, without) as stream:
            try:
                async for event in stream:
                    if event.type == "message_start":
                        reply = stream.current_message_snapshot  # it grows with each event
                    elif (
                        event.type == "content_block_start"
                        and event.content_block.type in _ACTIVITY_OF_BLOCK
                    ):
                        self.emit(Activity(_ACTIVITY_OF_BLOCK[event.content_block.type]))
            except (ValueError, IndexError) as error:  # from the SDK's assembly of the events
                if reply and reply.usage:
                    await _read_final_usage(stream, reply.usage)
                raise BackendFailure("transient", "the server sent a malformed reply") from error
            finally:
                if reply and reply.usage:
                    for_an_hour = "one-hour caching" not in without
                    for usage in usage_per_call(reply.usage, for_an_hour):
                        self.emit(usage)
        if reply is None and "stream" not in stream.response.headers.get("content-type", "stream"):
            raise BackendFailure("fatal", "the server did not stream a reply; check the base URL")
        if reply is None or reply.stop_reason is None:
            raise BackendFailure("transient", "the reply broke off")
        return reply

    async def _open(
        self, messages: Sequence[BetaMessageParam], without: frozenset[Feature]
    ) -> BetaAsyncMessageStream[None]:
        # The cloud clients have the same method, but their types do not declare it.
        opening = cast(anthropic.AsyncAnthropic, self.client).beta.messages.stream(
            model=model_id(self.client, self.request.model),
            tools=self.tools,
            **parameters(self.system, messages, self.request.effort, without, OPTIONAL),
        )
        try:
            return await opening.__aenter__()
        except Exception as error:
            if isinstance(error, anthropic.AnthropicError) or not signs_in_late(self.client):
                raise
            raise anthropic.CredentialsError(str(error)) from error

    def _transcribe(self, reply: BetaMessage) -> None:
        for block in reply.content:
            if block.type == "text" and block.text.strip():
                self.emit(Said("assistant", redact(block.text)))
            elif block.type == "fallback":
                self.emit(Said("runtime", f"{block.to.model} took over from {block.from_.model}."))
            elif block.type == "compaction" and block.content:
                self.emit(Said("runtime", redact(f"The context was compacted: {block.content}")))


async def _read_final_usage(stream: BetaAsyncMessageStream[None], usage: BetaUsage) -> None:
    """Reads the token count at the stream's end: a reply the SDK cannot parse is still billed."""
    with suppress(anthropic.AnthropicError, httpx2.HTTPError, ValueError):
        async for event in stream._raw_stream:  # the SDK has no public way to read on
            if event.type == "message_delta" and event.usage:
                usage.output_tokens = event.usage.output_tokens
