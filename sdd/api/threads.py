"""Runs each call in a thread of its own.

There asyncio installs no signal handler, needs no free event loop, and blocks none of the caller's.
Ctrl-C or a cancellation reaches the caller's thread, which then stops the work in good order.
"""

import asyncio
import inspect
import os
import shlex
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import wraps
from pathlib import Path
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeAlias, TypeVar

from sdd.api.events import Event, OnEvent
from sdd.api.program import Channel, Message, Program
from sdd.app.caller import Caller
from sdd.app.errors import explaining_os_errors
from sdd.backends import base
from sdd.config.loading import require_known
from sdd.domain.errors import UsageError

P = ParamSpec("P")
T = TypeVar("T")
StrPath: TypeAlias = str | os.PathLike[str]

_ASYNC_CHANNEL: ContextVar[Channel | None] = ContextVar("channel", default=None)
"""Set by an async form, which has started the thread and hands on the events itself."""
_NEVER_AWAITED = (
    "`on_event` is async, and nothing here would await it; "
    "give a plain function, or call an async form such as `sdd.run_async`"
)


def call(
    work: Callable[[Caller], T],
    cwd: StrPath | None,
    on_event: OnEvent | None = None,
    settings: Mapping[str, Any] | None = None,
) -> T:
    """Returns what `work` does. `on_event` is called in this thread."""
    require_known(settings or (), Program.settings_origin)  # not every command reads its settings
    if not (folder := Path(cwd or "").absolute()).is_dir():
        raise UsageError(f"there is no folder at {folder}")

    def work_with(channel: Channel) -> T:
        _ASYNC_CHANNEL.set(None)  # a call from inside a backend object needs its own
        with explaining_os_errors():
            return work(Program(folder, _as_text(settings or {}), channel))

    if channel := _ASYNC_CHANNEL.get():
        return copy_context().run(work_with, channel)
    if inspect.iscoroutinefunction(on_event):
        raise UsageError(_NEVER_AWAITED)
    inbox = SimpleQueue[Message | None]()
    channel = Channel(inbox.put if on_event else None)
    with ThreadPoolExecutor(1, "sdd") as thread:  # leaving the block waits for the work to stop
        try:
            result = thread.submit(copy_context().run, work_with, channel)
            result.add_done_callback(lambda _: inbox.put(None))
            while message := inbox.get():
                if inspect.iscoroutine(returned := _deliver(message, on_event)):
                    returned.close()
                    raise UsageError(_NEVER_AWAITED)
        except BaseException:
            channel.interrupt()
            raise
    return result.result()


def _deliver(message: Message, on_event: OnEvent | None) -> object:
    if isinstance(message, Event):
        return on_event(message) if on_event else None
    message.set_result(None)
    return None


def _as_text(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings hold text, and callers have paths and argument lists."""

    def converted(name: str, value: object) -> object:
        if isinstance(value, list | tuple) and name.endswith("command"):
            return shlex.join(map(str, value))
        if isinstance(value, list | tuple):
            return [converted(name, item) for item in value]
        if isinstance(value, os.PathLike):
            return shlex.quote(os.fspath(value)) if name.endswith("command") else os.fspath(value)
        return value

    return {name: converted(name, value) for name, value in settings.items()}


def asynchronous(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The async form. `on_event` and a backend object run on the caller's event loop."""

    @wraps(function)
    async def awaitable(*args: P.args, **keywords: P.kwargs) -> T:
        loop, given = asyncio.get_running_loop(), dict[str, Any](keywords)
        if hasattr(given.get("backend"), "run"):
            given["backend"] = _BackendOnLoop(given["backend"], loop)
        on_event, inbox = given.get("on_event"), asyncio.Queue[Message | None]()

        def post(message: Message) -> None:
            loop.call_soon_threadsafe(inbox.put_nowait, message)

        context, thread = copy_context(), ThreadPoolExecutor(1, "sdd")
        context.run(_ASYNC_CHANNEL.set, channel := Channel(post if on_event else None))
        result = loop.run_in_executor(thread, lambda: context.run(function, *args, **given))
        thread.shutdown(wait=False)
        result.add_done_callback(lambda _: inbox.put_nowait(None))
        try:
            while message := await inbox.get():
                if inspect.isawaitable(returned := _deliver(message, on_event)):
                    await returned
        except BaseException:
            channel.interrupt()
            await _wait_despite_cancellation(result)
            raise
        return result.result()

    awaitable.__name__ = awaitable.__qualname__ = f"{function.__name__}_async"
    return awaitable


async def _wait_despite_cancellation(future: "asyncio.Future[Any]") -> None:
    """For a caller that is about to raise, and so has no use for the future's own error."""
    while not future.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([future])
    _drop_error(future)


def _drop_error(done: "asyncio.Future[Any]") -> None:
    """asyncio logs an error that nobody has read."""
    if not done.cancelled():
        done.exception()


def _call_on(loop: asyncio.AbstractEventLoop, function: Callable[[T], object], value: T) -> None:
    """Calls a function on another thread's loop, and waits for it."""

    async def there() -> None:
        function(value)

    asyncio.run_coroutine_threadsafe(there(), loop).result()


class _BackendOnLoop:
    """Runs a backend on the caller's loop, to which its clients and locks may be bound."""

    def __init__(self, backend: base.Backend, loop: asyncio.AbstractEventLoop) -> None:
        self._backend, self._loop = backend, loop

    async def run(self, request: base.Request, emit: base.Emit) -> base.Outcome:
        here, ended = asyncio.get_running_loop(), Future[asyncio.Task[base.Outcome]]()
        tasks: list[asyncio.Task[base.Outcome]] = []

        async def there() -> base.Outcome:
            return await self._backend.run(request, lambda event: _call_on(here, emit, event))

        def start() -> None:
            tasks.append(self._loop.create_task(there()))
            tasks[0].add_done_callback(ended.set_result)

        self._loop.call_soon_threadsafe(start)
        waiting = asyncio.wrap_future(ended)
        try:
            return (await asyncio.shield(waiting)).result()
        except asyncio.CancelledError:
            self._loop.call_soon_threadsafe(lambda: tasks[0].cancel())
            # It may still report usage, and must end its children.
            await _wait_despite_cancellation(waiting)
            _drop_error(waiting.result())
            raise
