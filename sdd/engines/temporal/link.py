"""The client's line to a workflow: it follows, cancels, and takes the run back at the end."""

import asyncio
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
from sdd.domain.facts import Stopped
from sdd.domain.model import Frozen
from sdd.domain.state import State
from sdd.domain.text import one_line
from sdd.effects.books import Audience
from sdd.effects.repository import Repository
from sdd.engines.temporal import server
from sdd.engines.temporal.depot import Depot, Remote, RemoteError
from sdd.engines.temporal.messages import Ending, Failure, News, run_of
from sdd.engines.temporal.mirror import Mirror
from sdd.engines.temporal.server import RPC_TIMEOUT
from sdd.engines.temporal.workflow import PlanRun
from sdd.engines.temporal.wreck import last_reports
from sdd.store.places import Place
from sdd.store.run import OpenRun
from sdd.system import clock

POLL_SECONDS = 1
_QUIET_SECONDS = 5
_PATIENCE = 5
"""In worker timeouts: how long a client follows a run of which it hears nothing."""
_ALIVE = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)
_PINS = ("commits/", "partial/", "submodules/")


class OutOfTouch(SddError):
    """The workflow may be alive, so the run is not noted as paused."""

    exit_code = 3


class Ticket(Frozen):
    """On disk from before a workflow starts until the last of its records is in the journal."""

    workflow: str
    address: str
    namespace: str
    task_queue: str
    remote: str
    worker_timeout: float
    choices: str


class Link:
    def __init__(self, ticket: Ticket, client: Client, depot: Depot) -> None:
        self.ticket, self._client, self._depot = ticket, client, depot
        self._handle = client.get_workflow_handle(ticket.workflow, result_type=Ending)
        self._said: set[str] = set()
        self._read_at: object = None

    @classmethod
    async def open(cls, repository: Repository, place: Place) -> Self:
        ticket = Ticket.model_validate_json(place.ticket.read_bytes())
        depot = Depot(Remote(repository.git, ticket.remote), run_of(ticket.workflow), place.refs)
        try:
            client = await server.connect(
                lambda _: depot, ticket.task_queue, ticket.address, ticket.namespace
            )
        except UsageError as error:
            way_out = f"If that server is gone for good, delete {place.ticket}."
            raise UsageError(f"this run is on Temporal, and sdd {error}. {way_out}") from error
        return cls(ticket, client, depot)

    async def follow(
        self, run: OpenRun, repository: Repository, audience: Audience, wait: bool = True
    ) -> Ending | None:
        """None if the workflow is still alive, and one does not `wait`."""
        mirror = Mirror(run, repository, self._depot, self.ticket.workflow)
        patience, heard = _PATIENCE * self.ticket.worker_timeout * wait, clock.now()
        mirror.align_branch()
        while True:
            try:
                if ending := await self._look(mirror, audience):
                    await self._take_back(run, ending, audience)
                    return ending
                if not wait:
                    return None
                heard = clock.now()
            except (OutOfTouch, RemoteError) as trouble:
                if clock.now() - heard >= patience:
                    raise OutOfTouch(
                        f"{trouble}. The run stays on Temporal; the same command attaches to it."
                    ) from trouble
                self._say_once(audience, f"{trouble}; still trying")
            await asyncio.sleep(POLL_SECONDS)

    async def cancel(self, audience: Audience) -> None:
        """Asks first, so that workers save their work. With none to ask, it just ends the run."""
        with suppress(RPCError):  # it may have ended; the lines below find out
            await self._handle.cancel(rpc_timeout=RPC_TIMEOUT)
        grace = self.ticket.worker_timeout + RPC_TIMEOUT.total_seconds()
        deadline = clock.now() + grace
        while (found := await self._describe()) and found.status in _ALIVE:
            self._say_once(audience, f"waiting up to {grace:.0f} s for workers to save their work")
            if clock.now() > deadline:
                with suppress(RPCError):
                    await self._handle.terminate(reason="Cancelled", rpc_timeout=RPC_TIMEOUT)
            await asyncio.sleep(POLL_SECONDS)

    async def _look(self, mirror: Mirror, audience: Audience) -> Ending | None:
        found = await self._describe()
        if found and found.status in _ALIVE:
            # A query costs a worker's time. Without new events, it only shows that one is there.
            moment = (found.run_id, found.history_length, clock.now() // _QUIET_SECONDS)
            if moment != self._read_at:
                await self._read_news(mirror, audience)
                self._read_at = moment
            await self._show_steps(found, mirror.state, audience)
            return None
        try:
            ending = await self._ending(found)
        except RPCError as error:
            raise self._unreachable(error) from error
        await mirror.take_archive()
        await self._take(ending.news, mirror, audience)
        return ending

    async def _ending(self, found: WorkflowExecutionDescription | None) -> Ending:
        if found and found.status == WorkflowExecutionStatus.COMPLETED:
            ending: Ending = await self._handle.result(rpc_timeout=RPC_TIMEOUT)
            return ending
        news = await last_reports(self._client, self.ticket.workflow) if found else News()
        fate = f"was {found.status.name.lower()}" if found and found.status else "is forgotten"
        said = f"the workflow {self.ticket.workflow} {fate}; the same command resumes the run"
        return Ending(news=news, failure=Failure.of(Paused(said)))

    async def _describe(self) -> WorkflowExecutionDescription | None:
        try:
            return await self._handle.describe(rpc_timeout=RPC_TIMEOUT)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise self._unreachable(error) from error
        ticket, client = self.ticket, self._client
        if (ticket.address, ticket.namespace) != (server.address_of(client), client.namespace):
            raise UsageError(
                f"this run is on Temporal at {ticket.address}, in the namespace "
                f"{ticket.namespace}; set TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE to these"
            )
        return None

    def _unreachable(self, error: RPCError) -> OutOfTouch:
        address = server.address_of(self._client)
        return OutOfTouch(f"Temporal at {address} does not answer ({error.status.name.lower()})")

    async def _read_news(self, mirror: Mirror, audience: Audience) -> None:
        news = News(more=True)
        while news.more:
            try:
                news = await self._handle.query(
                    PlanRun.news, mirror.position, rpc_timeout=RPC_TIMEOUT
                )
            except (RPCError, WorkflowQueryFailedError) as error:
                await self._describe()  # is it the server?
                raise OutOfTouch(
                    f"no worker on the queue {self.ticket.task_queue} answers for this run; start "
                    "`sdd worker`, or read the log of one that is running"
                ) from error
            await self._take(news, mirror, audience)

    async def _take(self, news: News, mirror: Mirror, audience: Audience) -> None:
        await mirror.take(news)
        for remark in news.remarks:
            self._say_once(audience, remark)

    async def _show_steps(
        self, found: WorkflowExecutionDescription, state: State, audience: Audience
    ) -> None:
        for step in found.raw_description.pending_activities:
            if step.last_failure.message:
                cause = one_line(step.last_failure.message, 400)
                if step.last_failure.HasField("timeout_failure_info"):
                    cause = "its worker fell silent"
                self._say_once(audience, f"{step.activity_id} is tried again: {cause}")
            subject = state.opened.get(step.activity_id.partition("/")[0])
            task = subject.tasks[0] if subject and subject.tasks else None
            if task not in (state.underway or {None}):  # the news is fresher than this list
                continue
            if step.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED:
                audience.doing(task, "waiting for a free worker")
            elif beats := step.heartbeat_details.payloads:
                [doing] = await self._client.data_converter.decode(beats, [str])
                audience.doing(task, doing)

    def _say_once(self, audience: Audience, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            audience.say(text)

    async def _take_back(self, run: OpenRun, ending: Ending, audience: Audience) -> None:
        reason = ending.failure and ending.failure.message
        if reason and not run.state.finished and run.state.stopped != reason:
            run.note(f"stopped-{len(run.entries)}", Stopped(reason=reason))
        await self._depot.fetch(["*"])
        run.place.ticket.unlink()
        names = self._depot.listed()
        self._depot.forget(name for name in names if not name.startswith(_PINS))
        if run.state.finished:
            try:
                await self._depot.withdraw(names)
            except RemoteError as error:
                audience.say(f"the run's refs stay on the remote: {error}")
