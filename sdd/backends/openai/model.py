"""One streamed call through pydantic-ai."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace

import httpx2
from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelResponse, PartStartEvent
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.tools import ToolDefinition

from sdd.backends.base import Activity, BackendFailure, Emit, Request, Said
from sdd.backends.direct.conversation import Conversation
from sdd.backends.direct.model import Feature, Model, Reply, Server, report_usage
from sdd.backends.openai.clients import model_at, settings
from sdd.backends.openai.endpoints import endpoint_of
from sdd.backends.openai.failures import translated
from sdd.backends.openai.messages import messages_of, reply_of, size_of
from sdd.backends.prices import split_usage
from sdd.backends.server_errors import ServerError
from sdd.domain.usage import Usage

_DOING = {"thinking": "thinking", "text": "writing"}
_CHAT = Feature("chat completions", r"/v1/responses", is_basic=True)
_EFFORT = Feature("effort", r"reasoning|effort|think")


@asynccontextmanager
async def connect(request: Request, emit: Emit) -> AsyncIterator[Model]:
    # A local model may read a long prompt for many minutes. The dispatch has its own time limit.
    timeout = httpx2.Timeout(request.max_silence_s or 3600, connect=30)
    async with httpx2.AsyncClient(timeout=timeout) as http:
        yield _CompatibleModel(http, request, emit)


class _CompatibleModel:
    def __init__(self, http: httpx2.AsyncClient, request: Request, emit: Emit) -> None:
        self._http, self._request, self._emit = http, request, emit
        self._endpoint = endpoint = endpoint_of(request.model)
        is_chat = endpoint.api == "chat"
        self.server = Server(
            "openai",
            endpoint.server,
            key_advice=f"Set {endpoint.key_variable} to a valid key that may use {request.model}",
            model_advice=": it usually ends in /v1" if is_chat else "",
        )
        wanted = {_CHAT: is_chat, _EFFORT: request.effort}
        self.features: Sequence[Feature] = [feature for feature in wanted if wanted[feature]]

    async def reply(self, conversation: Conversation, without: frozenset[str]) -> Reply:
        stream, lost_size = None, 0
        try:
            async with self._open(conversation, without) as stream:
                async for event in stream:
                    if isinstance(event, PartStartEvent) and event.part.part_kind in _DOING:
                        self._emit(Activity(_DOING[event.part.part_kind]))
            return reply_of(stream.get())
        except errors.ContentFilterError as error:
            return Reply("refused", error.message)
        except errors.UnexpectedModelBehavior as error:
            # Not waited out, because a web page at a mistyped URL looks the same.
            said = f"{self.server.name} sent no usable reply ({ServerError(error.message)})"
            raise BackendFailure("spoiled", f"{said}; check the base URL") from error
        except errors.ModelAPIError as error:
            # Groq checks the model's tool calls itself, and sends an error in place of the reply.
            if error.provider_error_code != "tool_use_failed":
                raise translated(error) from error
            self._emit(Said("runtime", f"The server said: {translated(error)}."))
            lost_size = len(str(error.body))  # it quotes the model's output
            return Reply("malformed", error.provider_error_code)
        finally:
            response = stream.get() if stream else ModelResponse([])
            size = max(size_of(response), lost_size)
            report_usage(self._emit, [self._usage(response)], conversation, size)

    def _open(
        self, conversation: Conversation, without: frozenset[str]
    ) -> AbstractAsyncContextManager[StreamedResponse]:
        request, endpoint = self._request, self._endpoint
        if _CHAT.name in without:
            endpoint = replace(endpoint, api="responses")
        effort = None if _EFFORT.name in without else request.effort
        tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.schema,
                strict=False,
            )
            for tool in conversation.tools
        ]
        return model_request_stream(
            model_at(endpoint, request.model, self._http),
            messages_of(conversation),
            model_settings=settings(endpoint, effort, is_resumed_later=request.rights.edit),
            model_request_parameters=ModelRequestParameters(function_tools=tools),
        )

    def _usage(self, response: ModelResponse) -> Usage:
        used, request = response.usage, self._request
        usage = split_usage(
            used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens
        )
        if request.rights.edit and self._endpoint.api == "openrouter" and "claude" in request.model:
            return usage.replace(hour_cache_write_tokens=usage.cache_write_tokens)
        return usage
