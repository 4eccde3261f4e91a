"""Follows or cancels a workflow, and makes the run local again when the workflow ends."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import (
    Client,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowQueryFailedError,
)
from temporalio.service import RPCError, RPCStatusCode

from sdd.domain.errors import Paused, SddError, UsageError
from sdd.domain.facts import RunPaused
from sdd.domain.frozen import Frozen
from sdd.domain.keys import Key
from sdd.domain.state import State
from sdd.domain.text import one_line
from sdd.effects.reporting import Progress
from sdd.engines.temporal import artifacts, server
from sdd.engines.temporal.artifacts import Artifacts
from sdd.engines.temporal.journal import as_line
from sdd.engines.temporal.journal_sync import JournalSync
from sdd.engines.temporal.messages import (
    FROM_USER,
    Failure,
    RecordPage,
    StepReport,
    WorkflowResult,
    run_of,
)
from sdd.engines.temporal.recovery import last_reports
from sdd.engines.temporal.remote_store import Remote, RemoteError, RemoteStore
from sdd.engines.temporal.server import RPC_TIMEOUT
from sdd.engines.temporal.versions import require_matching_workflow
from sdd.engines.temporal.workflow import PlanRun
from sdd.git.repository import Repository
from sdd.store import inbox
from sdd.store.journal import Entry
from sdd.store.paths import RunPaths
from sdd.store.run import LockedRun
from sdd.system import clock

POLL_SECONDS = 1
_QUIET_SECONDS = 5
_UNREACHABLE_TIMEOUTS = 5
"""How long a client keeps following a run that it cannot reach, in worker timeouts."""
_ALIVE = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)
_PINS = ("commits/", "partial/", "submodules/")


class Unreachable(SddError):
    """The workflow may be alive, so the run is not noted as paused."""

    exit_code = 3


class WorkflowRef(Frozen):
    """On disk from before a workflow starts until the last of its records is in the journal."""

    workflow: str
    address: str
    namespace: str
    task_queue: str
    remote: str
    worker_timeout: float
    choices: str
    version: str = ""
    """Of the sdd that started it, if that is known."""
    format: int = 0
    """Of its records, if that is known."""


class RunClient:
    def __init__(self, ref: WorkflowRef, client: Client, store: RemoteStore) -> None:
        self.ref, self._client, self._store = ref, client, store
        self._handle = client.get_workflow_handle(ref.workflow, result_type=WorkflowResult)
        self._shown: set[str] = set()
        self._read_at: object = None
        self._forwarded: set[str] = set()
        self._told_of_change: str | None = None

    @classmethod
    async def open(cls, repository: Repository, paths: RunPaths) -> Self:
        ref = WorkflowRef.model_validate_json(paths.temporal_file.read_bytes())
        store = RemoteStore(Remote(repository.git, ref.remote), run_of(ref.workflow), paths.refs)
        try:
            client = await server.connect(
                lambda _: store, ref.task_queue, ref.address, ref.namespace
            )
        except UsageError as error:
            remedy = f"If that server is gone for good, delete {paths.temporal_file}."
            raise UsageError(f"this run is on Temporal, and sdd {error}. {remedy}") from error
        return cls(ref, client, store)

    async def follow(
        self,
        run: LockedRun,
        repository: Repository,
        progress: Progress,
        wait: bool = True,
        inputs_changed: Callable[[], bool] = lambda: False,
    ) -> WorkflowResult | None:
        """Syncs the journal until the workflow ends. Without `wait`, None if it still runs."""
        sync = JournalSync(run, repository, self._store, self.ref.workflow, self.ref.format)
        max_silence = _UNREACHABLE_TIMEOUTS * self.ref.worker_timeout if wait else 0
        last_contact = clock.now()
        sync.align_branch()
        while True:
            try:
                if result := await self._poll(run, sync, progress, inputs_changed):
                    await self._finish_locally(run, result, progress)
                    return result
                run.take_messages()
                if not wait:
                    return None
                last_contact = clock.now()
            except (Unreachable, RemoteError) as error:
                if clock.now() - last_contact >= max_silence:
                    raise Unreachable(
                        f"{error}. The run stays on Temporal; the same command attaches to it."
                    ) from error
                self._say_once(progress, f"{error}; still trying")
            await asyncio.sleep(POLL_SECONDS)

    async def cancel(self, progress: Progress) -> None:
        """Cancels the workflow so that workers save their work; terminates it if that times out."""
        with suppress(RPCError):  # it may have ended; the lines below find out
            await self._handle.cancel(rpc_timeout=RPC_TIMEOUT)
        grace = self.ref.worker_timeout + RPC_TIMEOUT.total_seconds()
        deadline = clock.now() + grace
        while (found := await self._describe()) and found.status in _ALIVE:
            self._say_once(progress, f"waiting up to {grace:.0f} s for workers to save their work")
            if clock.now() > deadline:
                with suppress(RPCError):
                    await self._handle.terminate(reason="Cancelled", rpc_timeout=RPC_TIMEOUT)
            await asyncio.sleep(POLL_SECONDS)

    async def _forward(self, run: LockedRun) -> None:
        """Sends the inbox's messages. Each stays there until its record has come back."""
        new = [
            message for message in inbox.waiting(run.paths) if message.key not in self._forwarded
        ]
        if new:
            records = [Entry.now(message.key, message.fact).record() for message in new]
            needed = Artifacts.of(records)  # such as what a sync merges in
            blobs = artifacts.load(run.paths.folder, needed.blobs)
            await self._store.send(blobs, self._store.held(needed.commits))
            with suppress(RPCError):  # the workflow has ended or is out of reach; `_poll` tells
                report = StepReport(lines=tuple(map(as_line, records)), sender=FROM_USER)
                await self._handle.signal(PlanRun.report, report, rpc_timeout=RPC_TIMEOUT)
                self._forwarded.update(message.key for message in new)

    async def _tell_of_change(self, execution: str) -> None:
        """Once for each execution, because continue-as-new forgets it."""
        if self._told_of_change != execution:
            with suppress(RPCError):
                await self._handle.signal(PlanRun.note_inputs_changed, rpc_timeout=RPC_TIMEOUT)
                self._told_of_change = execution

    async def _poll(
        self,
        run: LockedRun,
        sync: JournalSync,
        progress: Progress,
        inputs_changed: Callable[[], bool],
    ) -> WorkflowResult | None:
        found = await self._describe()
        if found and found.status in _ALIVE:
            require_matching_workflow(self.ref.version)
            await self._forward(run)
            if sync.branch_was_moved or inputs_changed():
                await self._tell_of_change(found.run_id)
            # A query takes worker time. Without new events, it only shows that a worker is alive.
            moment = (found.run_id, found.history_length, clock.now() // _QUIET_SECONDS)
            if moment != self._read_at:
                await self._read_records(sync, progress)
                self._read_at = moment
            await self._show_steps(found, sync.state, progress)
            return None
        try:
            result = await self._final_result(found)
        except RPCError as error:
            raise self._unreachable(error) from error
        await sync.take_archive(result.news)
        self._say_remarks(result.news, progress)
        return result

    async def _final_result(self, found: WorkflowExecutionDescription | None) -> WorkflowResult:
        if found and found.status == WorkflowExecutionStatus.COMPLETED:
            result: WorkflowResult = await self._handle.result(rpc_timeout=RPC_TIMEOUT)
            return result
        page = (
            await last_reports(self._client, self.ref.workflow, self.ref.format)
            if found
            else RecordPage()
        )
        status = f"was {found.status.name.lower()}" if found and found.status else "is forgotten"
        message = f"the workflow {self.ref.workflow} {status}; the same command resumes the run"
        return WorkflowResult(news=page, failure=Failure.of(Paused(message)))

    async def _describe(self) -> WorkflowExecutionDescription | None:
        try:
            return await self._handle.describe(rpc_timeout=RPC_TIMEOUT)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise self._unreachable(error) from error
        ref, client = self.ref, self._client
        if (ref.address, ref.namespace) != (server.address_of(client), client.namespace):
            raise UsageError(
                f"this run is on Temporal at {ref.address}, in the namespace "
                f"{ref.namespace}; set TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE to these"
            )
        return None

    def _unreachable(self, error: RPCError) -> Unreachable:
        address = server.address_of(self._client)
        return Unreachable(f"Temporal at {address} does not answer ({error.status.name.lower()})")

    async def _read_records(self, sync: JournalSync, progress: Progress) -> None:
        page = RecordPage(more=True)
        while page.more:
            try:
                page = await self._handle.query(
                    PlanRun.news, sync.position, rpc_timeout=RPC_TIMEOUT
                )
            except (RPCError, WorkflowQueryFailedError) as error:
                await self._describe()  # is it the server?
                raise Unreachable(
                    f"no worker on the queue {self.ref.task_queue} answers for this run; start "
                    "`sdd worker`, or read the log of one that is running"
                ) from error
            await sync.take(page)
            self._say_remarks(page, progress)

    def _say_remarks(self, page: RecordPage, progress: Progress) -> None:
        for remark in page.remarks:
            self._say_once(progress, remark)

    async def _show_steps(
        self, found: WorkflowExecutionDescription, state: State, progress: Progress
    ) -> None:
        for step in found.raw_description.pending_activities:
            if step.last_failure.message:
                cause = one_line(step.last_failure.message, 400)
                if step.last_failure.HasField("timeout_failure_info"):
                    cause = "its worker fell silent"
                self._say_once(progress, f"{step.activity_id} is tried again: {cause}")
            work_item = state.work.opened.get(Key(step.activity_id).root)
            task = work_item.tasks[0] if work_item and work_item.tasks else None
            if task not in (state.work.underway or {None}):  # the journal is newer than this list
                continue
            if step.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED:
                progress.doing(task, "waiting for a free worker")
            elif heartbeats := step.heartbeat_details.payloads:
                [doing] = await self._client.data_converter.decode(heartbeats, [str])
                progress.doing(task, doing)

    def _say_once(self, progress: Progress, text: str) -> None:
        if text not in self._shown:
            self._shown.add(text)
            progress.say(text)

    async def _finish_locally(
        self, run: LockedRun, result: WorkflowResult, progress: Progress
    ) -> None:
        reason = result.failure and result.failure.message
        if reason and not run.state.finished and run.state.stopped != reason:
            run.note_numbered("stopped", RunPaused(reason=reason))
        await self._store.fetch(["*"])
        run.paths.temporal_file.unlink()
        run.take_messages()
        names = self._store.listed()
        self._store.forget(name for name in names if not name.startswith(_PINS))
        if run.state.finished:
            try:
                await self._store.withdraw(names)
            except RemoteError as error:
                progress.say(f"the run's refs stay on the remote: {error}")
