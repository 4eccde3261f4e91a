"""`sdd worker`: hosts workflows, and carries out their steps in this machine's clone."""

import asyncio
import logging
import shutil
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from pathlib import Path

from temporalio import activity
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from sdd.domain.errors import Paused, SddError, UsageError
from sdd.domain.model import digest
from sdd.domain.text import one_line
from sdd.effects.checkouts.pool import remove_worktrees
from sdd.effects.config import Config
from sdd.effects.executor import Equipment, Executor
from sdd.effects.repository import Repository
from sdd.engines.temporal import server
from sdd.engines.temporal.bench import Bench
from sdd.engines.temporal.courier import BEAT_SECONDS, Courier, in_background
from sdd.engines.temporal.depot import Depot, Remote, RemoteError
from sdd.engines.temporal.messages import (
    ARCHIVE,
    CARRY_OUT,
    Assignment,
    Failure,
    News,
    Outcome,
    Report,
    archive_of,
    run_of,
)
from sdd.engines.temporal.settings import adopt
from sdd.engines.temporal.workflow import PlanRun
from sdd.store.places import Place
from sdd.system.environment import redact
from sdd.system.files import write_atomically

log = logging.getLogger("sdd.worker")
_SWEEP_SECONDS = 300
_STICKY = timedelta(seconds=2)
"""How long a workflow waits for the worker that has it in memory, which may be dead."""


class Workshop:
    def __init__(
        self,
        repository: Repository,
        home: Path,
        config: Config,
        equip: Callable[[Config], Equipment],
        slots: int,
    ) -> None:
        """`home` is this process's alone."""
        self._repository, self._home, self._config, self._equip = repository, home, config, equip
        self._remote = Remote(repository.git, config.remote or "origin")
        self._name = f"{socket.gethostname()}-{digest(str(home))[:6]}"
        self._slots, self._free = slots, list(range(slots))
        self._benches: dict[str, Bench] = {}
        """By run, for its latest workflow."""
        self._arranging = asyncio.Lock()

    async def serve(self, stop: asyncio.Event) -> None:
        await self._remote.require_reachable()
        queue = self._config.task_queue
        client = await server.connect(self._depot, queue, log=log)
        worker = Worker(
            client,
            task_queue=queue,
            identity=self._name,
            workflows=[PlanRun],
            activities=[self.carry_out, self.archive],
            max_concurrent_activities=self._slots,
            max_heartbeat_throttle_interval=timedelta(seconds=BEAT_SECONDS),
            sticky_queue_schedule_to_start_timeout=_STICKY,
        )
        address = server.address_of(client)
        try:
            async with worker, in_background(self._sweep(client)):
                log.info("%s serves the queue %s at %s", self._name, queue, address)
                await stop.wait()
                log.info("stopping; other workers will take over what is running")
        except RuntimeError as error:  # a refusal that lasts, such as of a revoked key
            cause = one_line(str(error.__cause__ or error), 300)
            raise UsageError(
                f"Temporal at {address} no longer takes this worker: {cause}"
            ) from error
        finally:
            for bench in self._benches.values():
                await bench.close()

    @activity.defn(name=CARRY_OUT)
    async def carry_out(self, assignment: Assignment) -> Outcome:
        workflow = activity.info().workflow_id or ""
        courier = Courier(assignment.started, assignment.jobs)
        log.info("%s: %s", run_of(workflow), assignment.key)
        try:
            async with in_background(courier.beat()), self._slot() as slot:
                bench = await self._bench(workflow, assignment)
                if activity.info().attempt > 1 and (lost := await bench.lost_outcome(assignment)):
                    return lost
                return await bench.carry_out(assignment, slot, courier)
        except (RemoteError, OSError) as error:  # another machine may fare better
            raise self._retry(str(error)) from None
        except asyncio.CancelledError:
            if activity.is_worker_shutdown():
                raise self._retry("it was stopped") from None
            raise
        except SddError as error:
            failure = Failure.of(type(error)(redact(f"{self._name}: {error}")))
        except Exception as bug:  # a retry would pay for the same failure
            log.exception("%s failed", assignment.key)
            said = f"sdd itself failed with {bug!r}; the log of {self._name} has more"
            failure = Failure.of(Paused(redact(said)))
        return Outcome(report=Report(lines=()), failure=failure)

    @activity.defn(name=ARCHIVE)
    async def archive(self, page: News) -> None:
        workflow = activity.info().workflow_id or ""
        name = f"{archive_of(workflow)}/{page.first}"
        try:
            await self._depot(run_of(workflow)).send({name: "\n".join(page.lines).encode()})
        except RemoteError as error:
            raise self._retry(str(error)) from None

    def _retry(self, reason: str) -> ApplicationError:
        log.warning("gave a step back: %s", reason)
        return ApplicationError(
            redact(f"{self._name}: {reason}"), category=ApplicationErrorCategory.BENIGN
        )

    @asynccontextmanager
    async def _slot(self) -> AsyncIterator[int]:
        """The one that was used last, as its worktree is the warmest."""
        slot = self._free.pop()
        try:
            yield slot
        finally:
            self._free.append(slot)

    async def _bench(self, workflow: str, assignment: Assignment) -> Bench:
        run = run_of(workflow)
        async with self._arranging:
            if run in self._benches and self._benches[run].workflow != workflow:
                await self._benches.pop(run).close()
            if run not in self._benches:
                config, place = adopt(self._config, assignment.settings), self._place(run)
                equipment = await asyncio.to_thread(self._equip, config)
                write_atomically(place.folder / "workflow", workflow)
                executor = Executor(equipment, self._repository, place, assignment.started, None)
                await executor.pool.salvage()  # what a killed process left
                depot = self._depot(run)
                self._benches[run] = Bench(self._name, workflow, place, depot, executor, config)
            return self._benches[run]

    def _place(self, run: str) -> Place:
        return Place(run, self._home / run, self._home / run / "workspace")

    def _depot(self, run: str) -> Depot:
        return Depot(self._remote, run)

    async def _sweep(self, client: Client) -> None:
        """Removes the worktrees, files and refs of runs that no workflow is working on."""
        while True:
            for note in self._home.glob("*/workflow"):
                with suppress(SddError, OSError):  # the next sweep will try again
                    if await _has_ended(client, workflow := note.read_text()):
                        async with self._arranging:
                            if note.read_text() == workflow:
                                await self._clear(run_of(workflow))
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _clear(self, run: str) -> None:
        self._benches.pop(run, None)
        place, depot = self._place(run), self._depot(run)
        await asyncio.to_thread(remove_worktrees, self._repository, place)
        depot.forget(depot.listed())
        await asyncio.to_thread(shutil.rmtree, place.folder)
        log.info("%s: cleared away", run)


async def _has_ended(client: Client, workflow: str) -> bool:
    try:
        found = await client.get_workflow_handle(workflow).describe(rpc_timeout=server.RPC_TIMEOUT)
    except RPCError as error:
        return error.status == RPCStatusCode.NOT_FOUND
    return found.status != WorkflowExecutionStatus.RUNNING
