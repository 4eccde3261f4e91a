"""A step's recorder and progress on a worker. It sends records to the workflow as the step runs."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import count

from temporalio import activity
from temporalio.service import RPCError

from sdd.domain.facts import AttemptEnded, AttemptFact, AttemptStarted, Fact, Started, UsageRecorded
from sdd.domain.frozen import digest
from sdd.domain.state import State
from sdd.domain.text import one_line
from sdd.engines.temporal.journal import as_line, set_spending
from sdd.engines.temporal.messages import StepReport, UsageSnapshot
from sdd.engines.temporal.remote_store import RemoteError
from sdd.engines.temporal.server import RPC_TIMEOUT
from sdd.engines.temporal.workflow import PlanRun
from sdd.store.journal import Entry, Record
from sdd.system.secrets import mask, mask_data

log = logging.getLogger("sdd.worker")
BEAT_SECONDS = 1
_ROUNDS_PER_REPORT = 15
"""Each report grows the workflow's history. A killed worker loses the usage it has not sent."""
_ROUNDS_PER_SECOND = 8
"""The limit across all of a run's steps, so that more jobs do not grow the history faster."""


class Reporter:
    def __init__(self, started: Started, jobs: int) -> None:
        self._round_seconds = max(1, jobs / _ROUNDS_PER_SECOND)
        self.state = State()
        self.state.apply(started)
        self._workflow = activity.client().get_workflow_handle(activity.info().workflow_id or "")
        self._outbox: list[Entry] = []
        self._remarks: list[str] = []
        self._doing = ""
        self._sender = digest(activity.info().task_token.hex())[:6]
        self._started_at = time.time()  # the server's timeout runs on while this machine sleeps

    def note(self, key: str, fact: Fact) -> None:
        self._outbox.append(entry := Entry.now(key, fact))
        self.state.apply(fact, entry.at)

    def doing(self, task: str | None, text: str) -> None:
        self._doing = one_line(mask(text), 200)

    def say(self, text: str) -> None:
        self._remarks.append(one_line(mask(text), 1000))

    async def beat(self) -> None:
        while True:
            activity.heartbeat(self._doing)  # for the live view
            await asyncio.sleep(BEAT_SECONDS)

    async def open_meter(self, key: str, writes: bool) -> list[Record]:
        """Loads the step's earlier attempts, from any worker, and returns their records."""
        while not (usage := await self._usage(key)):
            await asyncio.sleep(BEAT_SECONDS)
        records = list(map(json.loads, usage.meter))
        for entry in map(Entry.of, records):
            fact = entry.fact
            # The files that a writer's result describes may be on another worker.
            if writes and isinstance(fact, AttemptEnded):
                fact = fact.replace(result=None)
            self.state.apply(fact, entry.at)
        set_spending(self.state, usage.spending)
        return records

    @asynccontextmanager
    async def reporting(
        self, ship: Callable[[Sequence[Record]], Awaitable[None]], budgeted: bool
    ) -> AsyncIterator[None]:
        """Reports periodically. `ship` first pushes the files that the records name."""

        async def rounds() -> None:
            for round in count(1):
                await asyncio.sleep(self._round_seconds)
                is_due = not round % _ROUNDS_PER_REPORT  # often enough for the default budget
                if is_due or self._is_urgent(budgeted):
                    await self.deliver(ship)
                if is_due or budgeted:
                    await self._refresh_cost()

        async with in_background(rounds()):
            yield

    def _is_urgent(self, budgeted: bool) -> bool:
        begins = any(isinstance(entry.fact, AttemptStarted) for entry in self._outbox)
        return begins or bool(self._remarks) or (budgeted and self._unreported_cost() > 0)

    async def deliver(self, ship: Callable[[Sequence[Record]], Awaitable[None]]) -> None:
        """What cannot be delivered now goes with the next report, or with the result."""
        records, report = self.records(), self.report()
        if not (report.lines or report.remarks):
            return
        with suppress(RemoteError, RPCError):
            await ship(records)
            await self._workflow.signal(PlanRun.report, report, rpc_timeout=RPC_TIMEOUT)
            del self._outbox[: len(report.lines)], self._remarks[: len(report.remarks)]

    def may_be_replaced(self) -> bool:
        """Whether the step has lasted long enough for the server to have given it to another."""
        limit = activity.info().heartbeat_timeout
        return limit is not None and time.time() - self._started_at > limit.total_seconds() / 2

    async def deliver_usage(self, ship: Callable[[Sequence[Record]], Awaitable[None]]) -> None:
        """Sends only usage: the result may be discarded, and documents could replace newer ones."""
        self._outbox = [entry for entry in self._outbox if isinstance(entry.fact, AttemptFact)]
        self._remarks.clear()
        await self.deliver(ship)
        if cost := self._unreported_cost():
            log.warning("could not report $%.2f of spending to the workflow", cost)

    async def tell(self, text: str) -> None:
        """Sends a message at once, without the records, for when those cannot be pushed."""
        with suppress(RPCError):
            report = StepReport(lines=(), remarks=(one_line(mask(text), 1000),))
            await self._workflow.signal(PlanRun.report, report, rpc_timeout=RPC_TIMEOUT)

    def records(self) -> list[Record]:
        return [entry.record() for entry in self._outbox]

    def report(self, *results: Record) -> StepReport:
        lines = tuple(as_line(mask_data(record)) for record in (*self.records(), *results))
        return StepReport(lines=lines, remarks=tuple(self._remarks), sender=self._sender)

    async def _refresh_cost(self) -> None:
        if usage := await self._usage(""):
            self.state.usage.cost_usd = usage.spending.cost_usd + self._unreported_cost()
            self.state.usage.unpriced.update(usage.spending.unpriced)

    def _unreported_cost(self) -> float:
        facts = (entry.fact for entry in self._outbox)
        return sum(fact.usage.cost_usd or 0 for fact in facts if isinstance(fact, UsageRecorded))

    async def _usage(self, key: str) -> UsageSnapshot | None:
        with suppress(RPCError):
            return await self._workflow.query(PlanRun.usage, key, rpc_timeout=RPC_TIMEOUT)
        return None


@asynccontextmanager
async def in_background(work: Awaitable[None]) -> AsyncIterator[None]:
    task = asyncio.ensure_future(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
