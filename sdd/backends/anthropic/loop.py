"""Calls the model, runs the tools that it asks for, and repeats until it submits a result."""

from anthropic.types.beta import BetaMessage

from sdd.backends.anthropic.clients import connect
from sdd.backends.anthropic.conversation import Conversation
from sdd.backends.anthropic.features import Features
from sdd.backends.anthropic.model import Model
from sdd.backends.anthropic.model_check import require_listed
from sdd.backends.anthropic.refusals import refusal_message
from sdd.backends.anthropic.tool_descriptions import tool_definitions
from sdd.backends.anthropic.tools import Tools
from sdd.backends.base import BackendFailure, Emit, Options, Outcome, Request, Said, Turn
from sdd.backends.direct.tools import SUBMIT, surroundings, system_prompt
from sdd.backends.direct.tools.descriptions import CUT_OFF, MALFORMED, MAX_DISCARDED_IN_A_ROW
from sdd.backends.direct.tools.shell import require_bash
from sdd.domain.frozen import digest

# Such a reply may end in half a tool call, which must not run.
_DISCARDED: dict[str | None, str] = {
    "max_tokens": CUT_OFF,
    "server_timeout": CUT_OFF,
    "schema_enforcement_failed": MALFORMED,
}
_UNFINISHED = ("pause_turn", "compaction")


class AnthropicBackend:
    def __init__(self, options: Options) -> None:
        connect(options.provider)  # fails early if credentials are missing
        require_bash("anthropic")
        self.has_checked_models = require_listed(options)
        self.is_on_cloud = options.provider != "anthropic"
        self._options = options
        self._features: dict[str, Features] = {}

    async def run(self, request: Request, emit: Emit) -> Outcome:
        system, definitions = system_prompt(request.rights), tool_definitions(request)
        if request.is_minimal:  # these would be nearly all of its cost
            system, definitions = "Be brief.", []
        conversation = Conversation(
            self._options.state, digest(request.model, system, definitions), request.resume
        )
        conversation.tell(request.prompt, surroundings(request))
        features = self._features.setdefault(request.model, Features())
        async with (
            connect(self._options.provider) as client,
            Tools(request, self._options, emit) as tools,
        ):
            model = Model(client, features, request, system, definitions, emit)
            try:
                result = await _run_until_result(model, conversation, tools, emit)
            except BackendFailure as failure:
                if failure.kind != "spoiled" and conversation.has_advanced:
                    failure.resume = conversation.save()
                raise
        return Outcome(result, conversation.save())


async def _run_until_result(
    model: Model, conversation: Conversation, tools: Tools, emit: Emit
) -> object:
    discarded = 0
    while True:
        emit(Turn())
        reply = await model.reply(conversation.messages)
        _raise_if_cannot_continue(reply)
        if advice := _DISCARDED.get(reply.stop_reason):
            if (discarded := discarded + 1) == MAX_DISCARDED_IN_A_ROW:
                raise BackendFailure("spoiled", f"reply after reply ended in {reply.stop_reason}")
            emit(Said("runtime", advice))
            conversation.tell(advice)
            continue
        discarded = 0
        conversation.hear(reply)
        # Check the blocks, not `stop_reason`: some local servers send `end_turn` after a tool call.
        if calls := [block for block in reply.content if block.type == "tool_use"]:
            conversation.answer([await tools.run(call) for call in calls])
            if submitted := [call.input for call in calls if call.name == SUBMIT]:
                return submitted[-1]
        elif reply.stop_reason not in _UNFINISHED:
            return None


def _raise_if_cannot_continue(reply: BetaMessage) -> None:
    if reply.stop_reason == "model_context_window_exceeded":
        raise BackendFailure("spoiled", "the model's context is full")
    if reply.stop_reason == "refusal":
        raise BackendFailure("spoiled", refusal_message(reply))
