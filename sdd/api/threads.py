"""Runs each call in a thread of its own.

There asyncio installs no signal handler, needs no free event loop, and blocks none of the caller's.
Ctrl-C or a cancellation reaches the caller's thread, which then stops the work in good order.
"""

import asyncio
import inspect
import os
import shlex
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import wraps
from pathlib import Path
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeAlias, TypeVar

from sdd.api.events import Event, EventProgress, OnEvent
from sdd.app.caller import Caller
from sdd.app.errors import explaining_os_errors
from sdd.backends import base
from sdd.domain.errors import UsageError
from sdd.effects.reporting import Progress
from sdd.store.run import LockedRun

P = ParamSpec("P")
T = TypeVar("T")
StrPath: TypeAlias = str | os.PathLike[str]

_Inbox: TypeAlias = SimpleQueue[Event | BaseException | None]
"""Events for the caller's thread; an exception to stop the work with; None at the end."""
_ASYNC_INBOX: ContextVar[_Inbox | None] = ContextVar("inbox", default=None)


class Program(Caller):
    """A caller that cannot be asked, and sees only events."""

    settings_origin = "the call's keywords"

    def __init__(self, cwd: Path, settings: Mapping[str, Any], send: OnEvent) -> None:
        super().__init__(cwd, settings)
        self._send, self._interrupted = send, threading.Event()
        self._tasks: list[asyncio.Task[Any]] = []

    def interrupt(self) -> None:
        """From another thread."""
        self._interrupted.set()
        for task in self._tasks[-1:]:
            with suppress(RuntimeError):  # its loop has closed
                task.get_loop().call_soon_threadsafe(task.cancel)

    def cancel_on_interrupt(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.append(task)
        if self._interrupted.is_set():
            task.get_loop().call_soon(task.cancel)

    def warn(self, text: str) -> None:
        self._send(Event("warning", text))

    @contextmanager
    def progress(self, run: LockedRun) -> Iterator[Progress]:
        yield EventProgress(self._send)

    def watch(self, run: LockedRun) -> None:
        progress = EventProgress(self._send)
        for entry in run.entries[run.inherited :]:
            progress.on_entry(entry)
        run.listeners.append(progress.on_entry)

    def approves_plan(self, path: Path) -> bool:
        return False

    def approves_discard(self, what_is_lost: str) -> bool:
        return False


def call(
    work: Callable[[Caller], T],
    cwd: StrPath | None,
    on_event: OnEvent | None = None,
    settings: Mapping[str, Any] | None = None,
) -> T:
    """Returns what `work` does. `on_event` is called in this thread."""
    if not (folder := Path(cwd or "").absolute()).is_dir():
        raise UsageError(f"there is no folder at {folder}")
    inbox = _ASYNC_INBOX.get() or _Inbox()
    _ASYNC_INBOX.set(None)  # a call from inside `on_event` needs its own
    program = Program(folder, _as_text(settings or {}), inbox.put)

    def explained() -> T:
        with explaining_os_errors():
            return work(program)

    with ThreadPoolExecutor(1, "sdd") as thread:  # leaving the block waits for the work to stop
        try:
            result = thread.submit(explained)
            result.add_done_callback(lambda _: inbox.put(None))
            while message := inbox.get():
                if isinstance(message, BaseException):
                    raise message
                if on_event:
                    on_event(message)
        except BaseException:
            program.interrupt()
            raise
    return result.result()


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
        if on_event := given.get("on_event"):
            given["on_event"] = lambda event: _call_on(loop, on_event, event)
        if hasattr(given.get("backend"), "run"):
            given["backend"] = _BackendOnLoop(given["backend"], loop)
        context, inbox, thread = copy_context(), _Inbox(), ThreadPoolExecutor(1, "sdd")
        context.run(_ASYNC_INBOX.set, inbox)
        result = loop.run_in_executor(thread, lambda: context.run(function, *args, **given))
        thread.shutdown(wait=False)
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            inbox.put(InterruptedError())
            await asyncio.gather(result, return_exceptions=True)
            raise

    awaitable.__name__ = awaitable.__qualname__ = f"{function.__name__}_async"
    return awaitable


def _call_on(loop: asyncio.AbstractEventLoop, function: Callable[[T], object], value: T) -> None:
    """Calls a plain or async function on another thread's loop, and waits for it."""

    async def there() -> None:
        if inspect.isawaitable(returned := function(value)):
            await returned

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
            await waiting  # it may still report usage, and must end its children
            raise
