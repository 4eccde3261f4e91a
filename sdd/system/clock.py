"""A clock for timeouts that stands still while sdd is suspended (Ctrl-Z, SIGSTOP, sleep).

SIGSTOP cannot be caught and a paused virtual machine gets no signal, so a thread reads the clock
at short intervals, and a long gap between two readings is taken for a suspension.
"""

import asyncio
import os
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

_TICK_SECONDS = 0.1
_MAX_GAP_SECONDS = 0.5


class _Clock:
    def __init__(self) -> None:
        self._lock, self._read_at, self._elapsed = threading.Lock(), time.monotonic(), 0.0
        threading.Thread(target=self._tick, name="sdd-clock", daemon=True).start()

    def read(self) -> float:
        with self._lock:
            gap = (moment := time.monotonic()) - self._read_at
            self._elapsed += gap if gap <= _MAX_GAP_SECONDS else _TICK_SECONDS
            self._read_at = moment
            return self._elapsed

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            self.read()


_clock = cache(_Clock)
os.register_at_fork(after_in_child=_clock.cache_clear)  # its thread does not survive a fork


def now() -> float:
    """Like `time.monotonic`, less the time spent suspended."""
    return _clock().read()


@asynccontextmanager
async def timeout(seconds: float | None) -> AsyncIterator[None]:
    """Like `asyncio.timeout`, by this clock."""
    if seconds is None:
        yield
        return
    loop, deadline = asyncio.get_running_loop(), now() + seconds
    timer: asyncio.TimerHandle

    def expire_if_due() -> None:
        nonlocal timer
        if (left := deadline - now()) > 0:
            timer = loop.call_later(left, expire_if_due)
        else:
            scope.reschedule(loop.time())

    async with asyncio.timeout(None) as scope:
        timer = loop.call_later(seconds, expire_if_due)
        try:
            yield
        finally:
            timer.cancel()
