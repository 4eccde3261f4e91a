"""Runs one dispatch as one prompt, and watches the agent while it works."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from acp import RequestError, schema

from sdd.backends.acp.agent import Agent, News
from sdd.backends.acp.failures import failure_of
from sdd.backends.acp.session import Session, open_session, resume_token
from sdd.backends.acp.tool_server import ToolServer
from sdd.backends.acp.transcript import Transcript
from sdd.backends.base import (
    ENDS_CONVERSATION,
    BackendFailure,
    Emit,
    FailureKind,
    Options,
    Outcome,
    Request,
    Said,
    Turn,
)
from sdd.backends.direct.tools import (
    SUBMIT,
    Toolbox,
    ToolResult,
    definitions,
    sendable,
    surroundings,
)
from sdd.domain.usage import Usage
from sdd.system import clock

_POLL_SECONDS = 0.5
_STOP_SECONDS = 3
_REFUSAL_SECONDS = 20
# The protocol cannot end a prompt at a tool call, so the model is called once more.
_RECEIVED = 'Received. Your work is over: reply "Done." and call no tool.'
_STOPPED_SHORT = {
    "max_tokens": "the model's context is full, or its reply was too long",
    "max_turn_requests": "it reached its own limit of turns",
    "refusal": "the model refused",
    "cancelled": "it cancelled its own work",
}


class AcpDispatch:
    """Also the protocol's client: the agent calls `session_update` and `request_permission`."""

    _session: Session

    def __init__(
        self, agent: Agent, toolbox: Toolbox, request: Request, options: Options, emit: Emit
    ) -> None:
        self._agent, self._toolbox, self._emit = agent, toolbox, emit
        self._request, self._options = request, options
        self._transcript = Transcript(emit, with_tools=not agent.has_preset)
        self._is_prompting = self._has_advanced = self._has_refused = False
        self._calls = self._turns = 0
        """The model calls that are known, and those that sdd's limits have allowed."""
        self._reading_news = asyncio.Lock()
        self._stop: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        """Why the dispatch must end. The libraries would swallow what a handler raises."""

    async def run(self) -> Outcome:
        agent, request = self._agent, self._request
        async with (
            ToolServer(definitions(request), self._call_tool) as tools,
            open_session(agent, self, tools, request, self._options) as self._session,
        ):
            try:
                await self._converse()
            except BackendFailure as failure:
                if self._toolbox.submitted is None:
                    if failure.kind not in ENDS_CONVERSATION and self._has_advanced:
                        failure.resume = resume_token(self._session, agent)
                    raise
                self._emit(Said("runtime", f"after the result: {failure}"))
            return Outcome(self._toolbox.submitted, resume_token(self._session, agent))

    async def _converse(self) -> None:
        agent, session = self._agent, self._session
        try:
            await agent.news(session.id)  # that of earlier dispatches
            stop_reason = await self._prompt()
        except RequestError as error:
            raise failure_of(agent.explain(error), agent, self._request.model) from error
        except (ConnectionError, ValueError) as error:
            message = f"{agent.name} stopped answering ({error}).{session.last_words()}"
            raise BackendFailure("spoiled", message) from error
        if problem := _STOPPED_SHORT.get(stop_reason):
            kind: FailureKind = "refused" if stop_reason == "refusal" else "spoiled"
            raise BackendFailure(kind, f"{agent.name} stopped: {problem}")

    async def _prompt(self) -> str:
        request, session = self._request, self._session
        parts = [surroundings(request), request.prompt]
        if not (self._agent.has_preset or request.resume):
            parts.insert(0, self._agent.instructions)
        self._allow_turns(1)
        self._is_prompting = True
        text = schema.TextContentBlock(type="text", text=sendable("\n\n".join(parts)))
        prompt = asyncio.create_task(session.connection.prompt(session.id, [text]))
        try:
            while not (prompt.done() or self._stop.done()):
                await self._check(turns_ahead=0)
                awaited: list[asyncio.Future[object]] = [prompt, self._stop]  # type: ignore[list-item]
                await asyncio.wait(awaited, timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED")
            if self._stop.done():
                raise self._stop.result()
            self._agent.observe(prompt.result())
            return prompt.result().stop_reason
        finally:
            await self._finish(prompt)

    async def _finish(self, prompt: asyncio.Task[schema.PromptResponse]) -> None:
        """Lets the agent stop by itself, so that it saves the session and reports its usage."""
        self._stop_for(BackendFailure("spoiled", "the dispatch is over"))
        try:
            if self._has_refused and self._agent.stops_when_refused:
                await asyncio.wait([prompt], timeout=_REFUSAL_SECONDS)
            if not prompt.done():
                with suppress(ConnectionError, TimeoutError):
                    async with clock.timeout(_STOP_SECONDS):
                        await self._session.connection.cancel(self._session.id)
                        await asyncio.wait([prompt])
            with suppress(ConnectionError, ValueError):
                await self._read_news()
        finally:
            has_ended = prompt.done() and not isinstance(prompt.exception(), ConnectionError)
            prompt.cancel()
            self._is_prompting = False
            self._transcript.flush()
            if not self._agent.is_counted(has_ended=has_ended):
                self._emit(Usage(unreported=True))

    async def _read_news(self) -> News:
        async with self._reading_news:
            news = await self._agent.news(self._session.id)
            self._calls += news.calls
            for usage in news.usage:
                self._has_advanced = True
                self._emit(usage)
            return news

    async def _check(self, *, turns_ahead: int) -> bool:
        """Whether the agent may go on. The protocol has no request before a model call, so sdd's
        limits are applied to the tool calls that lead to it, one turn ahead."""
        try:
            if not self._stop.done():
                if failure := (await self._read_news()).failure:
                    raise failure
                if turns_ahead or self._toolbox.submitted is None:
                    self._allow_turns(self._calls + turns_ahead)
        except Exception as error:
            self._stop_for(error)
        return not self._stop.done()

    def _allow_turns(self, total: int) -> None:
        while self._turns < total:
            self._emit(Turn())
            self._turns += 1

    def _stop_for(self, error: Exception) -> None:
        if not self._stop.done():
            self._stop.set_result(error)

    async def _call_tool(self, name: str, given: Mapping[str, object]) -> ToolResult:
        arguments = {key: given[key] for key in given if key not in self._agent.own_arguments}
        if not self._is_prompting:
            return ToolResult("There is no work in progress.", is_error=True)
        if name == SUBMIT or await self._check(turns_ahead=1):
            try:
                self._has_advanced = True
                self._transcript.flush()
                result = await self._toolbox.call(name, arguments)
                return replace(result, text=_RECEIVED) if name == SUBMIT else result
            except Exception as error:
                self._stop_for(error)
        return await asyncio.Future[ToolResult]()  # any answer would start a model call

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: object
    ) -> schema.RequestPermissionResponse:
        if reason := self._agent.denial(tool_call):
            self._emit(Said("runtime", sendable(f"refused {tool_call.title}: {reason}")))
        may_go_on = self._is_prompting and await self._check(turns_ahead=1)
        self._has_refused |= not may_go_on
        # Never "always": the agent would stop asking, and may store that in the user's config.
        wanted = "allow_once" if may_go_on and not reason else "reject_once"
        if chosen := next((option for option in options if option.kind == wanted), None):
            selected = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
            return schema.RequestPermissionResponse(outcome=selected)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, update: object, **_: object) -> None:
        if not self._is_prompting:  # a session that is loaded repeats its history
            return
        try:
            self._agent.observe(update)
            self._transcript.add(update)
        except Exception as error:
            self._stop_for(error)
