"""The program that called a function of the API, as the thread that does the work sees it."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from sdd.api.events import Event, EventProgress
from sdd.app.caller import Caller
from sdd.effects.reporting import Progress
from sdd.store.run import LockedRun

Message: TypeAlias = Event | Future[None]
"""An event for `on_event`, or a future to resolve once it has returned for the earlier ones."""


class Channel:
    """Takes events to the caller's thread, and an interrupt to the work's."""

    def __init__(self, post: Callable[[Message], object] | None) -> None:
        """`post` is None if nobody listens."""
        self._post, self._interrupt, self._is_stopping = post, Future[None](), False

    def interrupt(self) -> None:
        """From the caller's thread, once."""
        self._interrupt.set_result(None)

    def cancel_on_interrupt(self, task: "asyncio.Task[Any]") -> None:
        def stop() -> None:
            self._is_stopping = True
            task.cancel()

        def stop_on_its_loop(_: object) -> None:
            with suppress(RuntimeError):  # its loop has closed
                task.get_loop().call_soon_threadsafe(stop)

        self._interrupt.add_done_callback(stop_on_its_loop)

    def send(self, event: Event) -> None:
        if self._post:
            self._post(event)

    async def wait_until_handled(self) -> None:
        if self._is_stopping:  # a backend swallowed the cancellation, and nobody would answer
            raise asyncio.CancelledError
        if self._post:
            handled = Future[None]()
            handled.set_running_or_notify_cancel()  # so that only the caller's thread changes it
            self._post(handled)
            await asyncio.wrap_future(handled)


class Program(Caller):
    """A caller that cannot be asked, and sees only events."""

    settings_origin = "the call's keywords"

    def __init__(self, cwd: Path, settings: Mapping[str, Any], channel: Channel) -> None:
        super().__init__(cwd, settings)
        self._channel = channel

    def cancel_on_interrupt(self, task: "asyncio.Task[Any]") -> None:
        self._channel.cancel_on_interrupt(task)

    async def before_dispatch(self) -> None:
        await self._channel.wait_until_handled()

    def warn(self, text: str) -> None:
        self._channel.send(Event("warning", text))

    @contextmanager
    def progress(self, run: LockedRun) -> Iterator[Progress]:
        yield EventProgress(self._channel.send)

    def watch(self, run: LockedRun) -> None:
        progress = EventProgress(self._channel.send)
        for entry in run.entries[run.inherited :]:
            progress.on_entry(entry)
        run.listeners.append(progress.on_entry)

    def approves_discard(self, what_is_lost: str) -> bool:
        return False
