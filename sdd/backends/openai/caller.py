"""One streamed call to the model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import httpx2
from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelResponse, PartStartEvent
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from sdd.backends.base import Activity, BackendFailure, Emit, Request, Said
from sdd.backends.direct.tools import sendable
from sdd.backends.openai.clients import model_at, settings
from sdd.backends.openai.endpoints import Endpoint
from sdd.backends.openai.failures import (
    complaint,
    is_context_full,
    is_malformed_call,
    status_of,
    translated,
    unreadable,
)
from sdd.backends.openai.history import MessageHistory, size_of
from sdd.backends.server_errors import is_above_the_rate
from sdd.domain.usage import Usage

_ACTIVITY_OF_PART = {"thinking": "thinking", "text": "writing"}
_ABOUT_EFFORT = re.compile(r"reasoning|effort|think", re.I)
_ABOUT_MEDIA = re.compile(r"image|vision|multi-?modal|pdf|\bfile|content.*type", re.I)
_CHARACTERS_PER_TOKEN = 3  # few, so that an estimate errs on the high side


@dataclass
class ModelAccess:
    """How one model is called. It changes when the server refuses something, until sdd exits."""

    endpoint: Endpoint
    takes_effort: bool = True


@dataclass(frozen=True)
class ModelCaller:
    http: httpx2.AsyncClient
    access: ModelAccess
    request: Request
    tools: Sequence[ToolDefinition]
    emit: Emit

    async def reply(self, history: MessageHistory) -> ModelResponse:
        while True:
            tried = replace(self.access)
            try:
                reply = await self._stream(history, tried)
            except errors.ModelAPIError as error:
                if is_malformed_call(error):
                    return self._lost_reply(error, history)
                if not (change := self._adapt(error, history, tried)):
                    raise translated(error, tried.endpoint) from error
                self.emit(Said("runtime", f"The server said: {complaint(error)}. {change}"))
            except errors.ContentFilterError as error:
                raise BackendFailure("spoiled", f"the model refused ({error.message})") from error
            except errors.UnexpectedModelBehavior as error:
                raise unreadable(error.message, tried.endpoint) from error
            else:
                if (reply.text or "").strip():
                    self.emit(Said("assistant", sendable(reply.text or "")))
                return reply

    def _lost_reply(self, error: errors.ModelAPIError, history: MessageHistory) -> ModelResponse:
        self.emit(Said("runtime", f"The server said: {complaint(error)}."))
        self._estimate_usage(history, len(str(error.body)))  # the body quotes the model's output
        ending = {"finish_reason": error.provider_error_code}
        return ModelResponse([], finish_reason="error", provider_details=ending)

    def _adapt(
        self, error: errors.ModelAPIError, history: MessageHistory, tried: ModelAccess
    ) -> str:
        """Changes what the server objects to, and says how. Empty if nothing can help."""
        message, status = complaint(error), status_of(error)
        if is_context_full(error) or is_above_the_rate(message):
            return "Trying without older tool output." * history.drop_old_results()
        if status in (400, 422) and tried.endpoint.api == "chat" and "/v1/responses" in message:
            self.access.endpoint = replace(tried.endpoint, api="responses")
            return "Trying the Responses API."
        has_effort = tried.takes_effort and self.request.effort
        if status in (400, 422) and has_effort and _ABOUT_EFFORT.search(message):
            self.access.takes_effort = False
            return "Trying without effort."
        if status in (400, 404, 415, 422, 500) and _ABOUT_MEDIA.search(message):
            return "Trying without images and PDFs." * history.drop_media()
        return ""

    async def _stream(self, history: MessageHistory, access: ModelAccess) -> ModelResponse:
        request, endpoint = self.request, access.endpoint
        effort = request.effort if access.takes_effort else None
        async with model_request_stream(
            model_at(endpoint, request.model, self.http),
            history.messages,
            model_settings=settings(endpoint, effort, is_resumed_later=request.rights.edit),
            model_request_parameters=ModelRequestParameters(function_tools=list(self.tools)),
        ) as stream:
            is_lost = False
            try:
                async for event in stream:
                    kind = event.part.part_kind if isinstance(event, PartStartEvent) else ""
                    if kind in _ACTIVITY_OF_PART:
                        self.emit(Activity(_ACTIVITY_OF_PART[kind]))
            except errors.ModelAPIError as error:
                is_lost = is_malformed_call(error)
                raise
            finally:
                if not is_lost:  # or it would be counted twice
                    self._report_usage(history, stream.get())
        return stream.get()

    def _report_usage(self, history: MessageHistory, reply: ModelResponse) -> None:
        used = reply.usage
        if used.input_tokens:
            read, written = used.cache_read_tokens, used.cache_write_tokens
            is_for_an_hour = self.request.rights.edit and (
                self.access.endpoint.api == "openrouter" and "claude" in self.request.model
            )
            usage = Usage(
                input_tokens=max(used.input_tokens - read - written, 0),
                output_tokens=used.output_tokens,
                cache_read_tokens=read,
                cache_write_tokens=written,
                hour_cache_write_tokens=written * is_for_an_hour,
            )
            self.emit(usage)
        elif reply.parts or used.output_tokens:
            self._estimate_usage(history, sum(map(size_of, reply.parts)), used.output_tokens)

    def _estimate_usage(
        self, history: MessageHistory, characters_received: int, output_tokens: int = 0
    ) -> None:
        sent = sum(size_of(part) for message in history.messages for part in message.parts)
        sent += sum(len(f"{t.description}{t.parameters_json_schema}") for t in self.tools)
        self.emit(Said("runtime", "The server reported no usage, so it is estimated."))
        self.emit(
            Usage(
                input_tokens=sent // _CHARACTERS_PER_TOKEN,
                output_tokens=output_tokens or characters_received // _CHARACTERS_PER_TOKEN,
                estimated=True,
            )
        )
