"""Starts each task as soon as what it depends on has landed."""

import asyncio
import heapq
from collections.abc import Awaitable, Callable, Sequence

from sdd.domain.errors import NeedsPerson
from sdd.domain.task_graph import TaskGroup


class Scheduler:
    def __init__(self, groups: Sequence[TaskGroup], jobs: int) -> None:
        self._groups, self._jobs = groups, jobs
        self._position = {group: index for index, group in enumerate(groups)}
        self._unmet = {group: len(group.after) for group in groups}
        self._ready: list[tuple[int, int]] = []
        self._running = 0
        self._changed = asyncio.Event()
        self._questions: list[NeedsPerson] = []
        self._failures: list[Exception] = []
        for group in groups:
            self._enqueue_if_ready(group)

    async def run(self, work: Callable[[TaskGroup, int], Awaitable[None]]) -> None:
        """Calls `work(group, slot)` for every group. After a failure, running groups may finish."""
        workers = (self._worker(work, slot) for slot in range(self._jobs))
        await asyncio.gather(*workers, return_exceptions=True)  # on Ctrl-C too, wait for them all
        if self._failures:
            raise self._failures[0]
        if self._questions:
            raise NeedsPerson("\n".join(map(str, self._questions)))

    def _enqueue_if_ready(self, group: TaskGroup) -> None:
        if not self._unmet[group]:
            # Longest chain first. A single worker gains nothing from that, so it keeps plan order.
            urgency = -group.chain if self._jobs > 1 else 0
            heapq.heappush(self._ready, (urgency, self._position[group]))

    async def _worker(self, work: Callable[[TaskGroup, int], Awaitable[None]], slot: int) -> None:
        while not self._failures and (self._ready or self._running):
            if not self._ready:
                self._changed.clear()
                await self._changed.wait()
                continue
            group = self._groups[heapq.heappop(self._ready)[1]]
            self._running += 1
            try:
                await work(group, slot)
            except NeedsPerson as question:
                self._questions.append(question)
            except Exception as failure:
                self._failures.append(failure)
            except BaseException as stop:  # if `run` was cancelled, it never reads this
                self._failures.append(RuntimeError(f"task {group.ids[0]} ended with {stop!r}"))
                self._failures[-1].__cause__ = stop
                raise
            else:
                for later in group.before:
                    self._unmet[later] -= 1
                    self._enqueue_if_ready(later)
            finally:
                self._running -= 1
                self._changed.set()
