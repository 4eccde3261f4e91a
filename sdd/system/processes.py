"""Runs child processes so that none outlives sdd, not even after `kill -9`.

Each child leads its own session, so it has no terminal. Beside it a guard waits on a pipe that
only sdd holds open, and ends the whole group when the pipe closes. Git's own helpers, such as a
signing agent, may stay until sdd exits. An agent or a check is *supervised* instead: all that it
started ends with it.
"""

import asyncio
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sdd.system import clock, supervisor
from sdd.system.os_text import os_bytes

# TERM comes first so that git removes its lock files.
_GUARD = """
( (trap '' TERM; read _ <"/dev/fd/$0"; kill -TERM 0; sleep 0.2; kill -KILL 0) >/dev/null 2>&1 & )
exec "$@"
"""
# Finds, on Linux, the descendants that left their group: they still carry the mark.
_REAPER = """
read _
marked() { grep -lszF "$0=1" /proc/[0-9]*/environ | cut -d/ -f3; }
strays=$(marked)
[ -n "$strays" ] || exit
kill -TERM $strays; sleep 0.2; kill -KILL $(marked)
"""
_DRAIN_SECONDS = 0.5


@cache
def _reaper() -> tuple[str, subprocess.Popen[bytes]]:
    mark = f"SDD_CHILD_OF_{secrets.token_hex(8)}"
    return mark, subprocess.Popen(
        ["/bin/sh", "-c", _REAPER, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.environ.get("PATH", os.defpath)},
        cwd="/",
        start_new_session=True,
    )


def with_child_mark(env: Mapping[str, str]) -> dict[str, str]:
    """`env` plus a marker variable. Any process that has it is killed when sdd exits."""
    return {**env, _reaper()[0]: "1"}


def supervisor_argv(lifeline: str) -> list[str]:
    return [sys.executable, "-IS", supervisor.__file__, lifeline]


@asynccontextmanager
async def guarded(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    supervised: bool = False,
    **streams: Any,
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Starts `argv`, and ends its whole process group on leaving the block."""
    watched, held = os.pipe()
    guard = ["/bin/sh", "-c", _GUARD, str(watched)]
    if supervised:
        guard = supervisor_argv(f"/dev/fd/{watched}")
    try:
        process = await asyncio.create_subprocess_exec(
            *map(os_bytes, (*guard, *argv)),
            cwd=cwd,
            env=with_child_mark(env),
            pass_fds=[watched],
            start_new_session=True,
            **streams,
        )
        try:
            yield process
        finally:
            await (_end_supervised(process) if supervised else _end_group(process))
    finally:
        os.close(watched)
        os.close(held)


async def _end_supervised(process: asyncio.subprocess.Process) -> None:
    """The supervisor is never killed, since it is what ends the others."""
    if process.returncode is None:
        _signal_group(process.pid, signal.SIGTERM)
        with suppress(TimeoutError):
            async with clock.timeout(supervisor.SECONDS_TO_END):
                await process.wait()


async def _end_group(process: asyncio.subprocess.Process) -> None:
    try:
        if process.returncode is None:
            _signal_group(process.pid, signal.SIGTERM)
            with suppress(TimeoutError):
                async with clock.timeout(_DRAIN_SECONDS):
                    await process.wait()
    finally:
        _signal_group(process.pid, signal.SIGKILL)


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS says EPERM for a group of zombies
        os.killpg(group, number)


@dataclass(frozen=True)
class Exited:
    code: int | None
    """None when it ran out of time."""
    output: str
    errors: str
    """Empty unless `stderr_apart` was set."""


async def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: str = "",
    timeout: float | None = None,
    keep_bytes: int = 64_000,
    stderr_apart: bool = False,
    on_output: Callable[[str], None] | None = None,
    supervised: bool = False,
) -> Exited:
    """Runs `argv` to its end, keeping the start and the end of what it prints.

    `on_output` is given that text at the end, also when the call is cancelled.
    """
    with tempfile.TemporaryFile() as source:
        source.write(stdin.encode(errors="replace"))
        source.seek(0)
        async with (
            _captured(keep_bytes, on_output) as (out, output),
            _captured(64_000) as (err, errors),
        ):
            streams = {"stdin": source, "stdout": out, "stderr": err if stderr_apart else out}
            async with guarded(argv, cwd=cwd, env=env, supervised=supervised, **streams) as process:
                try:
                    async with clock.timeout(timeout):
                        code: int | None = await process.wait()
                except TimeoutError:
                    code = None
    return Exited(code, output.text(), errors.text())


class Excerpt(asyncio.Protocol):
    """The first quarter and the last three quarters of `limit` bytes of a stream."""

    def __init__(self, limit: int) -> None:
        self._head_size, self._limit = limit // 4, limit
        self._kept = bytearray()
        self._dropped = 0
        self.closed = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self._kept += data
        if len(self._kept) > 2 * self._limit:  # not for every chunk: trimming moves all that stays
            self._trim()

    def _trim(self) -> None:
        if (excess := len(self._kept) - self._limit) > 0:
            del self._kept[self._head_size : self._head_size + excess]
            self._dropped += excess

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def text(self) -> str:
        self._trim()
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        head, tail = self._kept[: self._head_size], self._kept[self._head_size :]
        return (head + gap + tail).decode(errors="replace")


@asynccontextmanager
async def _captured(
    limit: int, on_output: Callable[[str], None] | None = None
) -> AsyncIterator[tuple[int, Excerpt]]:
    """Captures output through a new pipe: asyncio's waits for every descendant that holds it."""
    reader, writer = os.pipe()
    excerpt = Excerpt(limit)
    loop = asyncio.get_running_loop()
    transport, _ = await loop.connect_read_pipe(lambda: excerpt, os.fdopen(reader, "rb", 0))
    try:
        yield writer, excerpt
    finally:
        os.close(writer)
        try:
            with suppress(TimeoutError):
                async with clock.timeout(_DRAIN_SECONDS):
                    await excerpt.closed.wait()
        finally:
            transport.close()
            if on_output:
                on_output(excerpt.text())
