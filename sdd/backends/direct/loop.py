"""Calls the model, runs the tools that it asks for, and repeats until it submits a result."""

from collections import defaultdict
from collections.abc import Mapping

from sdd.backends.base import (
    ENDS_CONVERSATION,
    BackendFailure,
    Emit,
    Options,
    Outcome,
    Request,
    Said,
    Turn,
)
from sdd.backends.direct import saved
from sdd.backends.direct.caller import Caller, Refusals
from sdd.backends.direct.conversation import Answer, Conversation, Message
from sdd.backends.direct.model import Connect, Ending, Reply
from sdd.backends.direct.model_check import require_listed
from sdd.backends.direct.tools import SUBMIT, Toolbox, definitions, surroundings, system_prompt
from sdd.backends.direct.tools.shell import require_bash
from sdd.backends.model_lists import ModelList

# Such a reply may end in half a tool call, which must not run.
_ADVICE: dict[Ending, str] = {
    "cut off": (
        "Your last reply was cut off for its length and is lost; none of its tool calls ran. "
        "Go on in smaller steps, such as writing a long file in parts."
    ),
    "malformed": (
        "Your last reply did not match a tool's schema and is lost; none of its tool calls ran. "
        "Try again."
    ),
    "filtered": (
        "The provider's content filter blocked your last reply; none of its tool calls ran. Do not "
        "write that text again. If it was a standard text, such as a licence or a code of conduct, "
        "copy it from a file with a command. Otherwise leave it out, and say so in your result."
    ),
}
_MAX_DISCARDED_IN_A_ROW = 3


class DirectBackend:
    def __init__(
        self,
        name: str,
        options: Options,
        connect: Connect,
        lists: Mapping[str, ModelList],
        is_on_cloud: bool = False,
    ) -> None:
        """`lists` has the models to check now, each with the list that it should be on."""
        require_bash(name)
        self.has_checked_models = require_listed(lists, connect)
        self.is_on_cloud = is_on_cloud
        self._name, self._options, self._connect = name, options, connect
        self._refusals: defaultdict[str, Refusals] = defaultdict(Refusals)

    async def run(self, request: Request, emit: Emit) -> Outcome:
        conversation = Conversation(system_prompt(request.rights), definitions(request))
        if request.is_minimal:  # these would be nearly all of its cost
            conversation = Conversation("Be brief.", [])
        copies = saved.Copies(self._options.state, self._name, request.model, conversation)
        if request.resume is not None:
            copies.restore(request.resume)
        conversation.tell(request.prompt, surroundings(request))
        start = len(conversation.entries)
        async with (
            self._connect(request, emit) as model,
            Toolbox(request, self._options, emit) as toolbox,
        ):
            caller = Caller(model, request.model, self._refusals[request.model], emit)
            try:
                await _converse(caller, conversation, toolbox, emit)
            except BackendFailure as failure:
                has_advanced = any(isinstance(e, Message) for e in conversation.entries[start:])
                if failure.kind not in ENDS_CONVERSATION and has_advanced:
                    failure.resume = copies.save()
                raise
        return Outcome(toolbox.submitted, copies.save())


async def _converse(
    caller: Caller, conversation: Conversation, toolbox: Toolbox, emit: Emit
) -> None:
    discarded = 0
    while True:
        emit(Turn())
        reply = await caller.ask(conversation)
        _raise_if_cannot_continue(reply)
        if advice := _ADVICE.get(reply.ending):
            discarded += 1
            if discarded == _MAX_DISCARDED_IN_A_ROW:
                if reply.ending == "filtered":
                    raise BackendFailure("refused", f"reply after reply was blocked ({reply.why})")
                raise BackendFailure("spoiled", f"reply after reply ended in {reply.why}")
            emit(Said("runtime", advice))
            conversation.tell(advice)
            continue
        discarded = 0
        if reply.message:
            conversation.entries.append(reply.message)
        for call in reply.calls:
            result = await toolbox.call(call.tool, call.arguments)
            conversation.entries.append(Answer(call.id, call.tool, result))
        # The calls decide, not the ending: some local servers end the turn after a tool call.
        has_stopped = not reply.calls and reply.ending != "paused"
        if has_stopped or any(call.tool == SUBMIT for call in reply.calls):
            return


def _raise_if_cannot_continue(reply: Reply) -> None:
    match reply.ending:
        case "broken":
            raise BackendFailure("transient", "the reply broke off")
        case "context full":
            raise BackendFailure("spoiled", "the model's context is full")
        case "refused":
            why = f" ({reply.why})" if reply.why else ""
            raise BackendFailure("refused", f"the model refused{why}")
