"""Serves sdd's tools to the agent over MCP.

Every agent must accept a server on stdio, so it is told to start `bridge`. The tools themselves
run in sdd's process. Commands can reach loopback too, so a connection starts with a secret.
"""

import asyncio
import secrets
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, cast

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from sdd.backends.direct.tools import ToolDefinition, ToolResult
from sdd.backends.runtime import bridge
from sdd.domain.text import parse_json

SERVER_NAME = "sdd"
BRIDGE_ARGV = (sys.executable, "-IS", bridge.__file__)
_MAX_MESSAGE_BYTES = 64_000_000


class ToolServer:
    def __init__(
        self,
        tools: Sequence[ToolDefinition],
        call: Callable[[str, Mapping[str, object]], Awaitable[ToolResult]],
    ) -> None:
        self._tools, self._call = tools, call
        self._secret = secrets.token_hex(16)
        self._connections: set[asyncio.Task[None]] = set()
        self.listed = asyncio.Event()
        """The agent has asked which tools there are."""

    async def __aenter__(self) -> Self:
        self._listener = await asyncio.start_server(
            self._accept, "127.0.0.1", 0, limit=_MAX_MESSAGE_BYTES
        )
        port = self._listener.sockets[0].getsockname()[1]
        self.bridge_env = {bridge.ADDRESS_VARIABLE: f"{port}:{self._secret}"}
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(_Lines(reader, writer)))
        connection.add_done_callback(lambda _: writer.close())
        self._connections.add(connection)

    async def _serve(self, lines: "_Lines") -> None:
        if not secrets.compare_digest(await lines.reader.readline(), f"{self._secret}\n".encode()):
            return
        server = Server(SERVER_NAME, on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        async with stdio_server(cast(Any, lines), cast(Any, lines)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        self.listed.set()
        return types.ListToolsResult(
            tools=[
                types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema)
                for tool in self._tools
            ]
        )

    async def _call_tool(
        self, _: object, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        result = await self._call(call.name, call.arguments or {})
        content: list[types.ContentBlock] = [types.TextContent(text=_not_json(result.text))]
        if (media := result.media) and media.is_image:
            content.append(types.ImageContent(data=media.base64, mime_type=media.type))
        return types.CallToolResult(content=content, is_error=result.is_error)


def _not_json(text: str) -> str:
    """Gemini CLI takes any JSON for structured content, and then fails on a number or a list."""
    try:
        parse_json(text)
    except ValueError:
        return text
    return f"Output:\n{text}"


class _Lines:
    """A connection, with the methods of a text file that `stdio_server` uses."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self.reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):  # reading ends too
            await self._writer.drain()
