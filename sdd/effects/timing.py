"""Collects the times at which a step runs checks and setup, for the report's timeline."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from sdd.domain.facts import CommandTime
from sdd.domain.text import one_line

_times: ContextVar[list[CommandTime]] = ContextVar("times")


@contextmanager
def collecting_times() -> Iterator[list[CommandTime]]:
    times: list[CommandTime] = []
    token = _times.set(times)
    try:
        yield times
    finally:
        _times.reset(token)


@contextmanager
def timed(kind: Literal["check", "setup"], command: str) -> Iterator[None]:
    began = time.time()
    yield
    at, seconds = round(began, 3), round(time.time() - began, 3)
    _times.get([]).append(
        CommandTime(kind=kind, command=one_line(command, 200), began_at=at, seconds=seconds)
    )
