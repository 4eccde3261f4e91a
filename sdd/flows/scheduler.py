"""Starts each task as soon as what it depends on has landed, and gives idle jobs early work."""

import asyncio
import heapq
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeAlias

from sdd.domain.errors import NeedsPerson
from sdd.domain.task_graph import TaskGroup
from sdd.flows.context import Context

Job: TypeAlias = Callable[[TaskGroup, int], Awaitable[None]]
"""Work on a group, in a checkout slot."""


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
        self._early: list[tuple[TaskGroup, Job]] = []
        self._free = set(range(jobs))
        self._last_slot: dict[TaskGroup, int] = {}
        self._changed = asyncio.Event()
        self._waiting: dict[TaskGroup, tuple[str, set[str]]] = {}
        """Groups that need a person: why, and the ids of their open questions."""
        self._failures: list[Exception] = []
        for group in groups:
            self._enqueue_if_ready(group)

    @property
    def questions(self) -> list[str]:
        return [why for why, _ in self._waiting.values()]

    async def run(self, work: Job) -> None:
        """Calls `work(group, slot)` for every group. After a failure, running groups may finish."""
        workers = (self._worker(work) for _ in range(self._jobs))
        listening = asyncio.ensure_future(self._listen())
        try:
            await asyncio.gather(*workers, return_exceptions=True)  # on Ctrl-C too, wait for all
        finally:
            listening.cancel()
        if self._failures:
            raise self._failures[0]

    def offer(self, group: TaskGroup, early: Job) -> None:
        """An idle job may call `early` for each group that waits only for this one."""
        if self._jobs > 1:
            self._early += ((later, early) for later in group.before if self._unmet[later] == 1)
            self._changed.set()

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

    async def _worker(self, work: Job) -> None:
        while not self._failures and (self._ready or len(self._free) < self._jobs):
            if self._ready:
                await self._start(self._groups[heapq.heappop(self._ready)[1]], work)
            elif self._early:
                await self._start_early(*self._early.pop(0))
            else:
                self._changed.clear()
                await self._changed.wait()

    async def _start(self, group: TaskGroup, work: Job) -> None:
        if not self._may_start(group):
            self.held_back = True
            return
        with self._slot_for(group) as slot:
            try:
                await work(group, slot)
            except NeedsPerson as question:
                asked = self._ctx.state.questions.open()
                ids = {q.id for q in asked if group.ids[0] in q.tasks}
                self._waiting[group] = str(question), ids
            else:
                for later in group.before:
                    self._meet_one_need(later)

    async def _start_early(self, group: TaskGroup, early: Job) -> None:
        if self._unmet[group] != 1 or not self._may_start(group):
            return
        self._unmet[group] += 1  # its turn waits for this too
        with self._slot_for(group) as slot:
            with suppress(NeedsPerson):  # its turn asks again
                await early(group, slot)
            self._meet_one_need(group)

    def _meet_one_need(self, group: TaskGroup) -> None:
        self._unmet[group] -= 1
        self._enqueue_if_ready(group)

    @contextmanager
    def _slot_for(self, group: TaskGroup) -> Iterator[int]:
        """Lends a slot, and keeps any failure for `run`. A conversation names its slot's paths."""
        last = self._last_slot.get(group)
        slot = last if last is not None and last in self._free else min(self._free)
        self._last_slot[group] = slot
        self._free.remove(slot)
        try:
            yield slot
        except Exception as failure:
            self._failures.append(failure)
        except BaseException as stop:  # if `run` was cancelled, it never reads this
            self._failures.append(RuntimeError(f"task {group.ids[0]} ended with {stop!r}"))
            self._failures[-1].__cause__ = stop
            raise
        finally:
            self._free.add(slot)
            self._wake_answered()
            self._changed.set()
