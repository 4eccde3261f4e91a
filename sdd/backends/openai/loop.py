"""Calls the model, runs the tools that it asks for, and repeats until it submits a result."""

from collections.abc import Sequence

from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.tools import ToolDefinition

from sdd.backends.base import BackendFailure, Emit, Options, Outcome, Request, Said, Turn
from sdd.backends.direct.tools import SUBMIT, Toolbox, definitions, surroundings, system_prompt
from sdd.backends.direct.tools.descriptions import CUT_OFF, MALFORMED, MAX_DISCARDED_IN_A_ROW
from sdd.backends.direct.tools.shell import require_bash
from sdd.backends.openai.caller import ModelAccess, ModelCaller
from sdd.backends.openai.clients import http_client
from sdd.backends.openai.endpoints import endpoint_of
from sdd.backends.openai.history import MessageHistory
from sdd.backends.openai.model_check import require_listed
from sdd.backends.saved_conversations import SavedConversations
from sdd.domain.frozen import digest
from sdd.domain.text import parse_json

# Such a reply may end in half a tool call, which must not run.
_DISCARDED: dict[str | None, str] = {"length": CUT_OFF, "error": MALFORMED}


class OpenAIBackend:
    is_on_cloud = False

    def __init__(self, options: Options, models: Sequence[str] = ()) -> None:
        require_bash("openai")
        self.has_checked_models = require_listed(models)
        self._options = options
        self._access: dict[str, ModelAccess] = {}

    async def run(self, request: Request, emit: Emit) -> Outcome:
        system, offered = system_prompt(request.rights), definitions(request)
        if request.is_minimal:  # these would be nearly all of its cost
            system, offered = "Be brief.", []
        setting = digest("openai", request.model, system, list(map(vars, offered)))
        history = MessageHistory(
            SavedConversations(self._options.state, setting), system, request.resume
        )
        history.tell(request.prompt, surroundings(request))
        tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.schema,
                strict=False,
            )
            for tool in offered
        ]
        access = self._access.setdefault(request.model, ModelAccess(endpoint_of(request.model)))
        async with http_client() as http, Toolbox(request, self._options, emit) as toolbox:
            caller = ModelCaller(http, access, request, tools, emit)
            try:
                await _run_until_result(caller, history, toolbox, emit)
            except BackendFailure as failure:
                if failure.kind != "spoiled" and history.has_advanced:
                    failure.resume = history.save()
                raise
        return Outcome(toolbox.submitted, history.save())


async def _run_until_result(
    caller: ModelCaller, history: MessageHistory, toolbox: Toolbox, emit: Emit
) -> None:
    discarded = 0
    while True:
        emit(Turn())
        reply = await caller.reply(history)
        _raise_if_cannot_continue(reply)
        if advice := _DISCARDED.get(reply.finish_reason):
            if (discarded := discarded + 1) == MAX_DISCARDED_IN_A_ROW:
                raise BackendFailure("spoiled", f"reply after reply ended in {_ending(reply)}")
            emit(Said("runtime", advice))
            history.tell(advice)
            continue
        discarded = 0
        history.hear(reply)
        for call in reply.tool_calls:
            history.answer(call, await toolbox.call(call.tool_name, _arguments(call)))
        if not reply.tool_calls or any(call.tool_name == SUBMIT for call in reply.tool_calls):
            return


def _raise_if_cannot_continue(reply: ModelResponse) -> None:
    if reply.finish_reason == "content_filter":
        why = (reply.provider_details or {}).get("refusal") or _ending(reply)
        raise BackendFailure("spoiled", f"the model refused ({why})")
    if not _ending(reply):
        raise BackendFailure("transient", "the reply broke off")


def _ending(reply: ModelResponse) -> str | None:
    """The server's own word for why the reply ended."""
    return (reply.provider_details or {}).get("finish_reason") or reply.finish_reason


def _arguments(call: ToolCallPart) -> object:
    """Text that is not JSON stays text, and the model is told so."""
    if not isinstance(call.args, str):
        return call.args or {}
    try:
        return parse_json(call.args or "{}")
    except ValueError:
        return call.args
