"""Lets checks run side by side, except for one that has to run alone."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class Turn:
    was_shared: bool = False
    """Something else took a turn during it: a check, a reproduction or a `setup`."""


class Turns:
    def __init__(self) -> None:
        self._running: set[Turn] = set()
        self._door, self._idle = asyncio.Lock(), asyncio.Event()
        self._idle.set()

    @asynccontextmanager
    async def take(self, alone: bool) -> AsyncIterator[Turn]:
        turn = Turn()
        async with self._door:
            if alone:  # it keeps the door shut for its whole turn
                await self._idle.wait()
                yield turn
                return
            self._running.add(turn)
            self._idle.clear()
        for other in self._running if len(self._running) > 1 else ():
            other.was_shared = True
        try:
            yield turn
        finally:
            self._running.remove(turn)
            if not self._running:
                self._idle.set()
