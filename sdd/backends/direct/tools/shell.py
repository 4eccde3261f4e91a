"""Runs the commands of one dispatch in one sandbox, so that they share processes and loopback."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.system import clock, processes

OUTPUT_BYTES = 30_000
_LARGEST_PIPE = 1 << 20
# Reads commands that end in NUL, and prints each one's exit code. All output goes to stderr.
# The trap outlasts a command's `kill 0`. A long command would not fit in an argument.
_SERVER = r"""
trap : HUP INT TERM
while IFS= read -r -d '' next_command; do
  printf %s "$next_command" | bash -c 'eval "$(cat)" </dev/null' >&2
  echo $?
done
"""
SERVER_ARGV = ("bash", "-c", _SERVER)


def require_bash(backend: str) -> None:
    if shutil.which("bash") is None:
        raise UsageError(f"the {backend} backend runs commands with bash; install it")


class SharedShell:
    """Starts on the first command, and again after one that timed out or killed it."""

    def __init__(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        """`argv` is `SERVER_ARGV`, wrapped in the sandbox."""
        self._argv, self._cwd, self._env = argv, cwd, env
        self._running = AsyncExitStack()
        self._server: _Server | None = None

    async def run(self, command: str, timeout: float) -> processes.Exited:
        if self._server is None or self._server.has_exited:
            await self.close()
            starting = _started(self._argv, self._cwd, self._env)
            self._server = await self._running.enter_async_context(starting)
        server, code = self._server, None
        try:
            with suppress(TimeoutError):
                async with clock.timeout(timeout):
                    code = await server.run(command)
            return processes.Exited(code, server.take_output(), "")
        finally:
            if code is None:
                await self.close()

    async def close(self) -> None:
        """Ends every process that the commands started."""
        self._server = None
        await self._running.aclose()


class _Server:
    def __init__(self, process: asyncio.subprocess.Process, output: int) -> None:
        self._process, self._output = process, output
        self._excerpt = processes.Excerpt(OUTPUT_BYTES)

    @property
    def has_exited(self) -> bool:
        return self._process.returncode is not None

    async def run(self, command: str) -> int:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(command.encode(errors="replace") + b"\0")
        code = await self._process.stdout.readline()
        return int(code) if code else await self._process.wait()

    def read_output(self) -> None:
        with suppress(BlockingIOError):
            self._excerpt.data_received(os.read(self._output, _LARGEST_PIPE))

    def take_output(self) -> str:
        """All that was printed since the last call."""
        self.read_output()
        taken, self._excerpt = self._excerpt, processes.Excerpt(OUTPUT_BYTES)
        return taken.text()


@asynccontextmanager
async def _started(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str]
) -> AsyncIterator[_Server]:
    loop, pipe = asyncio.get_running_loop(), asyncio.subprocess.PIPE
    async with AsyncExitStack() as cleanup:
        reader, writer = os.pipe()
        cleanup.callback(os.close, reader)
        cleanup.callback(os.close, writer)
        os.set_blocking(reader, False)
        starting = processes.guarded(
            argv, cwd=cwd, env=env, supervised=True, stdin=pipe, stdout=pipe, stderr=writer
        )
        process = await cleanup.enter_async_context(starting)
        assert process.stdin
        cleanup.callback(process.stdin.close)
        server = _Server(process, reader)
        loop.add_reader(reader, server.read_output)
        cleanup.callback(loop.remove_reader, reader)
        yield server
