"""Starts the agent and opens its session. Nothing here calls a model."""

import asyncio
import difflib
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any, cast

from acp import PROTOCOL_VERSION, RequestError, connect_to_agent, schema
from acp.core import ClientSideConnection

from sdd.backends.acp.agent import Agent, Start
from sdd.backends.acp.failures import failure_of
from sdd.backends.acp.tool_server import ToolServer
from sdd.backends.base import BackendFailure, Options, Request
from sdd.backends.effort import nearest_effort
from sdd.backends.runtime.launch import launching
from sdd.backends.server_errors import ServerError
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line, without_escapes
from sdd.system import clock
from sdd.system.secrets import mask

HANDSHAKE_SECONDS = 90

for _library in ("acp", "mcp"):  # or they print a traceback for each message that they cannot read
    logging.getLogger(_library).addHandler(logging.NullHandler())


class Session:
    id: str
    program: str
    """The name and version that the agent gives."""
    can_resume: bool

    def __init__(
        self, connection: ClientSideConnection, agent: Agent, request: Request, errors: IO[bytes]
    ) -> None:
        self.connection, self._agent, self._request = connection, agent, request
        self._errors = errors
        self._settings: Sequence[object] = ()

    def last_words(self) -> str:
        """The end of what it wrote to stderr, to follow a message."""
        self._errors.seek(max(self._errors.seek(0, 2) - 600, 0))
        words = one_line(mask(without_escapes(self._errors.read().decode(errors="replace"))))
        return f" It printed: {words}" if words else ""

    async def open(
        self, start: Start, tools: ToolServer, earlier: str | None, models: Sequence[str]
    ) -> None:
        """Also checks `models`, so that a wrong one stops a run before its first model call."""
        name, awaited = self._agent.name, "answer the protocol's handshake"
        try:
            async with clock.timeout(HANDSHAKE_SECONDS):
                await self._initialize()
                awaited = "open a session"
                await (self._load(start, earlier) if earlier else self._create(start))
                await self._configure(models)
                if self._agent.has_preset:
                    awaited = "connect to sdd's tools over MCP"
                    await tools.listed.wait()
        except TimeoutError:
            problem = f"{name} did not {awaited} within {HANDSHAKE_SECONDS} s."
            raise UsageError(f"{problem} {self._advice()}") from None
        except ConnectionError:
            problem = f"{name} exited before it could {awaited}."
            raise UsageError(f"{problem} {self._advice()}") from None
        except (RequestError, ValueError) as error:
            raise self._refusal(error, awaited) from error

    def _advice(self) -> str:
        flag = "Does --agent-command start it in its ACP mode?"
        remedy = "Check that it starts by hand." if self._agent.has_preset else flag
        return remedy + self.last_words()

    def _refusal(self, error: Exception, awaited: str) -> Exception:
        words = str(error)
        if isinstance(error, RequestError):
            explained = self._agent.explain(error)
            if explained.status or ServerError(explained.message).cause == "key":
                return failure_of(explained, self._agent, self._request.model)
            words = explained.message
        return UsageError(mask(f"{self._agent.name} could not {awaited}: {one_line(words, 600)}"))

    async def _initialize(self) -> None:
        sdd = schema.Implementation(name="sdd", version=version("smartpowers-sdd"))
        answer = await self.connection.initialize(PROTOCOL_VERSION, client_info=sdd)
        if answer.protocol_version != PROTOCOL_VERSION:
            raise UsageError(
                f"{self._agent.name} speaks version {answer.protocol_version} of the protocol, "
                f"and sdd version {PROTOCOL_VERSION}"
            )
        info, can = answer.agent_info, answer.agent_capabilities
        self.program = f"{info.name} {info.version}" if info else self._agent.name
        self.can_resume = bool(can and can.load_session)

    async def _create(self, start: Start) -> None:
        created = await self.connection.new_session(str(start.cwd), mcp_servers=[*start.servers])
        self.id, self._settings = created.session_id, created.config_options or ()

    async def _load(self, start: Start, earlier: str) -> None:
        try:
            loaded = await self.connection.load_session(str(start.cwd), earlier, [*start.servers])
        except (RequestError, ConnectionError) as error:
            message = f"{self._agent.name} has lost the conversation ({error})"
            raise BackendFailure("spoiled", message) from error
        self.id, self._settings = earlier, loaded.config_options or ()

    async def _configure(self, models: Sequence[str]) -> None:
        request = self._request
        for model in filter(self._agent.chooses_in_session, (request.model, *models)):
            self._require_offered(model)
        await self._agent.require_login({request.model, *models})
        if self._agent.chooses_in_session(request.model):
            await self._choose("model", request.model)
        levels = self._offered("thought_level")
        if request.effort and (level := nearest_effort(request.effort, levels)):
            await self._choose("thought_level", level)

    def _require_offered(self, model: str) -> None:
        name, offered = self._agent.name, self._offered("model")
        if not offered:
            raise UsageError(
                f"{name} lets sdd choose no model, so it cannot use the model {model}. "
                "Drop that setting, and choose the model in --agent-command."
            )
        if model not in offered:
            nearest = ", ".join(difflib.get_close_matches(model, offered, n=5, cutoff=0))
            raise UsageError(
                f"{name} cannot use the model {model}; the nearest that it offers are {nearest}. "
                "Choose one with --model, or where the config names it. "
                f"If a login is missing: {self._agent.login_remedy}"
            )

    def _setting(self, category: str) -> schema.SessionConfigOptionSelect | None:
        lists = (s for s in self._settings if isinstance(s, schema.SessionConfigOptionSelect))
        return next((s for s in lists if category in (s.category, s.id)), None)

    def _offered(self, category: str) -> list[str]:
        entries = setting.options if (setting := self._setting(category)) else ()
        return [option.value for entry in entries for option in getattr(entry, "options", [entry])]

    async def _choose(self, category: str, value: str) -> None:
        setting = self._setting(category)
        assert setting, "the value is one that it offers"
        changed = await self.connection.set_config_option(setting.id, self.id, value)
        self._settings = changed.config_options  # the efforts depend on the model


@asynccontextmanager
async def open_session(
    agent: Agent, client: object, tools: ToolServer, request: Request, options: Options
) -> AsyncIterator[Session]:
    """Leaving the block ends the agent, and all that it started."""
    start, earlier = agent.start(tools.bridge_env), None
    if request.resume:
        agent.counted, _, earlier = request.resume.rpartition("\n")
    async with AsyncExitStack() as cleanup:
        launch = await cleanup.enter_async_context(launching(options.state, start.env))
        errors = cleanup.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        output, stdout = await _output_pipe(cleanup)
        with stdout:
            process = await asyncio.create_subprocess_exec(
                launch.program(Path(start.argv[0])),
                *start.argv[1:],
                cwd=start.cwd,
                env=launch.env | {"PWD": str(start.cwd)},
                stdin=asyncio.subprocess.PIPE,
                stdout=stdout,
                stderr=errors,
            )
        connection = connect_to_agent(cast(Any, client), process.stdin, output)
        # A child that holds its stdout would otherwise hide that it has exited.
        watching = asyncio.create_task(_close_on_exit(process, connection))
        try:
            session = Session(connection, agent, request, errors)
            await session.open(start, tools, earlier, options.models_in_use.get("acp", ()))
            yield session
        finally:
            watching.cancel()
            await launch.end()
            await _close(process, connection)
            await process.wait()


def resume_token(session: Session, agent: Agent) -> str | None:
    return f"{agent.counted}\n{session.id}".lstrip("\n") if session.can_resume else None


async def _output_pipe(cleanup: AsyncExitStack) -> tuple[asyncio.StreamReader, IO[bytes]]:
    """Its two ends. asyncio's own pipe cannot be closed while a stray child holds it."""
    (reader, writer), output = os.pipe(), asyncio.StreamReader()
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(output), os.fdopen(reader, "rb", 0)
    )
    cleanup.callback(transport.close)
    return output, os.fdopen(writer, "wb")


async def _close_on_exit(
    process: asyncio.subprocess.Process, connection: ClientSideConnection
) -> None:
    while process.returncode is None:  # `wait` also waits for the pipes
        await asyncio.sleep(0.5)
    await asyncio.sleep(0.5)  # for what it wrote last
    await _close(process, connection)


async def _close(process: asyncio.subprocess.Process, connection: ClientSideConnection) -> None:
    if process.stdin and not process.stdin.is_closing():
        process.stdin.transport.abort()
    with suppress(ConnectionError):
        await connection.close()
