"""Starts each task as soon as what it depends on has landed."""

import asyncio
import heapq
from collections.abc import Awaitable, Callable, Sequence

from sdd.domain.errors import NeedsPerson
from sdd.domain.task_graph import TaskGroup
from sdd.flows.context import Context


class Scheduler:
    def __init__(
        self,
        ctx: Context,
        groups: Sequence[TaskGroup],
        jobs: int,
        may_start: Callable[[TaskGroup], bool],
    ) -> None:
        self._ctx, self._groups, self._jobs, self._may_start = ctx, groups, jobs, may_start
        self.held_back = False
        """Whether `may_start` refused a group."""
        self._position = {group: index for index, group in enumerate(groups)}
        self._unmet = {group: len(group.after) for group in groups}
        self._ready: list[tuple[int, int]] = []
        self._running = 0
        self._changed = asyncio.Event()
        self._waiting: dict[TaskGroup, tuple[str, set[str]]] = {}
        """Groups that need a person: why, and the ids of their open questions."""
        self._failures: list[Exception] = []
        for group in groups:
            self._enqueue_if_ready(group)

    @property
    def questions(self) -> list[str]:
        return [why for why, _ in self._waiting.values()]

    async def run(self, work: Callable[[TaskGroup, int], Awaitable[None]]) -> None:
        """Calls `work(group, slot)` for every group. After a failure, running groups may finish."""
        workers = (self._worker(work, slot) for slot in range(self._jobs))
        listening = asyncio.ensure_future(self._listen())
        try:
            await asyncio.gather(*workers, return_exceptions=True)  # on Ctrl-C too, wait for all
        finally:
            listening.cancel()
        if self._failures:
            raise self._failures[0]

    async def _listen(self) -> None:
        while True:
            await self._ctx.next_message()
            self._wake_answered()

    def _wake_answered(self) -> None:
        state = self._ctx.state
        for group, (_, asked) in list(self._waiting.items()):
            if asked & state.questions.answers.keys() or any(
                map(state.tasks.is_skipped, group.tasks)
            ):
                del self._waiting[group]
                self._enqueue_if_ready(group)
                self._changed.set()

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
            if not self._may_start(group):
                self.held_back = True
                continue
            self._running += 1
            try:
                await work(group, slot)
            except NeedsPerson as question:
                asked = self._ctx.state.questions.open()
                ids = {q.id for q in asked if group.ids[0] in q.tasks}
                self._waiting[group] = str(question), ids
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
                self._wake_answered()
                self._changed.set()
