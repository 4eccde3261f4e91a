"""Finds the processes of one dispatch, on Linux, by a variable that they inherit."""

import asyncio
import os
import secrets
import signal
from contextlib import suppress
from pathlib import Path

from sdd.system import clock

_POLL_SECONDS = 0.01
_KILL_SECONDS = 2


class ProcessMark:
    def __init__(self) -> None:
        self._name = f"SDD_DISPATCH_{secrets.token_hex(8)}"
        self.env = {self._name: "1"}

    async def wait(self, seconds: float, *, until_left: int = 0, sending: int = 0) -> None:
        """Waits at most `seconds` for the processes to exit, and keeps `sending` them a signal."""
        with suppress(TimeoutError):
            async with clock.timeout(seconds):
                while len(self.signal(sending)) > until_left:
                    await asyncio.sleep(_POLL_SECONDS)

    async def kill(self) -> None:
        await self.wait(_KILL_SECONDS, sending=signal.SIGKILL)

    def signal(self, number: int) -> list[int]:
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has exited, or is another user's
                if f"{self._name}=1".encode() in (process / "environ").read_bytes():
                    os.kill(pid := int(process.name), number)
                    found.append(pid)
        return found
