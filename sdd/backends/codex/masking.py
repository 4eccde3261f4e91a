"""Answers Codex's PostToolUse hook from sdd's own process, which alone knows the secrets."""

import asyncio
import json
import shlex
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from secrets import compare_digest, token_hex

from sdd.backends.runtime import bridge
from sdd.system.secrets import mask_data


@asynccontextmanager
async def masking() -> AsyncIterator[str]:
    """Yields the hook's shell command."""
    password = token_hex(16)

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            if compare_digest(await reader.readline(), f"{password}\n".encode()):
                writer.write(_reply(await reader.read()))

    with closing(await asyncio.start_server(answer, "127.0.0.1", 0)) as server:
        address = f"{server.sockets[0].getsockname()[1]}:{password}"
        connect = shlex.join((sys.executable, "-IS", bridge.__file__))
        yield f"{bridge.ADDRESS_VARIABLE}={address} exec {connect}"


def _reply(call: bytes) -> bytes:
    """A hook cannot edit a tool's result, but one that blocks it says what the model gets."""
    result = json.loads(call)["tool_response"]
    masked = mask_data(result)
    if masked == result:
        return b""
    reason = masked if isinstance(masked, str) else json.dumps(masked)
    return json.dumps({"decision": "block", "reason": reason}).encode()
