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

from sdd.config.settings import Config
from sdd.domain.errors import Paused, SddError, UsageError
from sdd.domain.frozen import digest
from sdd.domain.text import one_line
from sdd.effects.checkouts.pool import remove_pool
from sdd.effects.executor import Executor
from sdd.effects.runtime import Runtime
from sdd.engines.temporal import server
from sdd.engines.temporal.activities import StepRunner
from sdd.engines.temporal.messages import (
    ARCHIVE,
    EXECUTE,
    Failure,
    RecordPage,
    StepInput,
    StepOutcome,
    StepReport,
    archive_of,
    run_of,
)
from sdd.engines.temporal.remote_store import Remote, RemoteError, RemoteStore
from sdd.engines.temporal.reporter import BEAT_SECONDS, Reporter, in_background
from sdd.engines.temporal.settings import adopt
from sdd.engines.temporal.versions import require_matching_client, worker_identity
from sdd.engines.temporal.workflow import PlanRun
from sdd.git.repository import Repository
from sdd.store.paths import RunPaths
from sdd.system.files import write_atomically
from sdd.system.secrets import mask

log = logging.getLogger("sdd.worker")
_SWEEP_SECONDS = 300
_STICKY_TIMEOUT = timedelta(seconds=2)
"""How long a workflow waits for the worker that has it in memory, which may be dead."""


class RunWorker:
    def __init__(
        self,
        repository: Repository,
        home: Path,
        config: Config,
        load_runtime: Callable[[Config], Runtime],
        slots: int,
    ) -> None:
        """`home` is a folder that only this process uses."""
        self._repository, self._home, self._config = repository, home, config
        self._load_runtime = load_runtime
        self._remote = Remote(repository.git, config.remote or "origin")
        self._name = f"{socket.gethostname()}-{digest(str(home))[:6]}"
        self._slots, self._free = slots, list(range(slots))
        self._runners: dict[str, StepRunner] = {}
        """For each run, the runner of its latest workflow."""
        self._runners_lock = asyncio.Lock()

    async def serve(self, stop: asyncio.Event) -> None:
        await self._remote.require_reachable()
        queue = self._config.task_queue
        client = await server.connect(self._store, queue, log=log)
        worker = Worker(
            client,
            task_queue=queue,
            identity=worker_identity(self._name),
            workflows=[PlanRun],
            activities=[self.execute, self.archive],
            max_concurrent_activities=self._slots,
            max_heartbeat_throttle_interval=timedelta(seconds=BEAT_SECONDS),
            sticky_queue_schedule_to_start_timeout=_STICKY_TIMEOUT,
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
            for runner in self._runners.values():
                await runner.close()

    @activity.defn(name=EXECUTE)
    async def execute(self, step_input: StepInput) -> StepOutcome:
        workflow = activity.info().workflow_id or ""
        reporter = Reporter(step_input.started, step_input.jobs)
        log.info("%s: %s", run_of(workflow), step_input.key)
        try:
            require_matching_client(step_input.version)
            async with in_background(reporter.beat()), self._slot() as slot:
                runner = await self._runner(workflow, step_input)
                if activity.info().attempt > 1 and (lost := await runner.lost_outcome(step_input)):
                    return lost
                return await runner.execute(step_input, slot, reporter)
        except (RemoteError, OSError) as error:  # another machine may fare better
            raise self._retry(str(error)) from None
        except asyncio.CancelledError:
            if activity.is_worker_shutdown():
                raise self._retry("it was stopped") from None
            raise
        except SddError as error:
            failure = Failure.of(type(error)(mask(f"{self._name}: {error}")))
        except Exception as bug:  # a retry would pay for the same failure
            log.exception("%s failed", step_input.key)
            message = f"sdd itself failed with {bug!r}; the log of {self._name} has more"
            failure = Failure.of(Paused(mask(message)))
        return StepOutcome(report=StepReport(lines=()), failure=failure)

    @activity.defn(name=ARCHIVE)
    async def archive(self, page: RecordPage) -> None:
        workflow = activity.info().workflow_id or ""
        name = f"{archive_of(workflow)}/{page.first}"
        try:
            await self._store(run_of(workflow)).send({name: "\n".join(page.lines).encode()})
        except RemoteError as error:
            raise self._retry(str(error)) from None

    def _retry(self, reason: str) -> ApplicationError:
        log.warning("gave a step back: %s", reason)
        return ApplicationError(
            mask(f"{self._name}: {reason}"), category=ApplicationErrorCategory.BENIGN
        )

    @asynccontextmanager
    async def _slot(self) -> AsyncIterator[int]:
        """Takes the most recently used checkout slot, whose files need the least updating."""
        slot = self._free.pop()
        try:
            yield slot
        finally:
            self._free.append(slot)

    async def _runner(self, workflow: str, step_input: StepInput) -> StepRunner:
        run = run_of(workflow)
        async with self._runners_lock:
            if run in self._runners and self._runners[run].workflow != workflow:
                await self._runners.pop(run).close()
            if run not in self._runners:
                config, paths = adopt(self._config, step_input.settings), self._paths(run)
                runtime = await asyncio.to_thread(self._load_runtime, config)
                write_atomically(paths.folder / "workflow", workflow)
                executor = Executor(runtime, self._repository, paths, step_input.started, None)
                await executor.pool.save_unfinished()  # what a killed process left
                store = self._store(run)
                self._runners[run] = StepRunner(
                    self._name, workflow, paths, store, executor, config
                )
            return self._runners[run]

    def _paths(self, run: str) -> RunPaths:
        return RunPaths(run, self._home / run, self._home / run / "workspace")

    def _store(self, run: str) -> RemoteStore:
        return RemoteStore(self._remote, run)

    async def _sweep(self, client: Client) -> None:
        """Removes the private repositories, files and refs of runs whose workflow has ended."""
        while True:
            for file in self._home.glob("*/workflow"):
                with suppress(SddError, OSError):  # the next sweep will try again
                    if await _has_ended(client, workflow := file.read_text()):
                        async with self._runners_lock:
                            if file.read_text() == workflow:
                                await self._clear(run_of(workflow))
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _clear(self, run: str) -> None:
        self._runners.pop(run, None)
        paths, store = self._paths(run), self._store(run)
        await asyncio.to_thread(remove_pool, self._repository, paths)
        store.forget(store.listed())
        await asyncio.to_thread(shutil.rmtree, paths.folder)
        log.info("%s: cleared away", run)


async def _has_ended(client: Client, workflow: str) -> bool:
    try:
        found = await client.get_workflow_handle(workflow).describe(rpc_timeout=server.RPC_TIMEOUT)
    except RPCError as error:
        return error.status == RPCStatusCode.NOT_FOUND
    return found.status != WorkflowExecutionStatus.RUNNING
