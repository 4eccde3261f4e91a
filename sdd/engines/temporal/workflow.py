"""Runs the flow of `sdd run` as a workflow: each step is an activity, each fact a record."""

import asyncio
from collections import deque
from contextlib import suppress
from datetime import timedelta
from typing import cast

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from sdd.domain.errors import Paused, SddError
from sdd.domain.facts import Fact
from sdd.domain.state import State
from sdd.domain.steps import AdvanceBranch, AdvanceResult, AnyStep, Returned_co, Step
from sdd.domain.text import one_line
from sdd.engines.temporal.journal import (
    WorkflowJournal,
    as_line,
    set_spending,
    spending_of,
    still_needed,
)
from sdd.engines.temporal.messages import (
    ARCHIVE,
    EXECUTE,
    FROM_USER,
    Failure,
    RecordPage,
    StepInput,
    StepOutcome,
    StepReport,
    UsageSnapshot,
    WorkflowInput,
    WorkflowResult,
)
from sdd.flows.run import run_plan
from sdd.store.journal import Entry, result_record

CANCELLED = "the run was cancelled; the same command resumes it"
_RETRIES = RetryPolicy(maximum_attempts=5)
_FOREVER = timedelta(days=365)  # steps have own timeouts; heartbeats find dead workers
_LOAD_BATCH_SIZE = 2_000
_EVENTS_PER_JOB = 100
_MAX_HISTORY_BYTES = 20_000_000


# The sandbox would add nothing: import-linter keeps clocks, randomness and I/O out of the flows.
@workflow.defn(name="sdd run", sandboxed=False)
class PlanRun:
    @workflow.init
    def __init__(self, arguments: WorkflowInput) -> None:
        self._arguments, self._journal = arguments, WorkflowJournal(arguments.unarchived)
        self._running: list[workflow.ActivityHandle[StepOutcome]] = []
        self._remarks: deque[str] = deque(maxlen=10)
        self._draining = self._failing = self._cancelled = False
        self._has_remote = True
        self._has_message = self._inputs_changed = False
        self._early_reports: list[StepReport] | None = []
        """Reports that arrived before the journal was loaded; None once it is."""

    @workflow.run
    async def run(self, arguments: WorkflowInput) -> WorkflowResult:
        try:
            failure = await self._until_ended()
        except asyncio.CancelledError:
            self._cancelled = True
            for activity in self._running:
                activity.cancel()
            await workflow.wait_condition(lambda: not self._running)
            failure = Failure.of(Paused(CANCELLED))
            await self._archive_all()
        page = self._journal.unarchived().replace(remarks=tuple(self._remarks))
        return WorkflowResult(news=page, failure=failure)

    async def _until_ended(self) -> Failure | None:
        await self._load_journal()
        while True:
            failure = await self._until_done(asyncio.create_task(self._flow()))
            await self._archive_all()
            # A request may have come since the verdict, with no client there to take it up.
            if failure or self._inputs_changed or self.state.finished:
                return failure

    async def _until_done(self, flow: asyncio.Task[Failure | None]) -> Failure | None:
        while True:
            await workflow.wait_condition(
                lambda: flow.done() or self._is_drained() or self._should_archive()
            )
            if flow.done():
                return flow.result()
            if self._is_drained():
                workflow.continue_as_new(self._next_input())
            await self._archive()

    async def _load_journal(self) -> None:
        for number, line in enumerate(self._arguments.journal, 1):
            self._journal.recall(line)
            if not number % _LOAD_BATCH_SIZE:
                await workflow.sleep(0.001)  # two seconds with no break count as a deadlock
        set_spending(self.state, self._arguments.spending)
        early, self._early_reports = self._early_reports, None
        for report in early or ():
            self.report(report)

    async def _flow(self) -> Failure | None:
        try:
            await run_plan(self, self._arguments.options)
        except SddError as error:
            return Failure.of(error)
        except Exception as bug:  # Temporal would retry it for ever, with nobody told
            workflow.logger.exception("The flow failed")
            return Failure.of(Paused(f"sdd itself failed with {bug!r}; a worker's log has more"))
        return None

    @property
    def state(self) -> State:
        return self._journal.state

    async def note(self, key: str, fact: Fact) -> None:
        if key not in self._journal.keys:
            lines = [one_line(line) for line in fact.lines()]
            self._journal.add(as_line(Entry(key, round(workflow.time(), 3), fact, lines).record()))

    async def next_message(self) -> None:
        await workflow.wait_condition(lambda: self._has_message)
        self._has_message = False

    def inputs_changed(self) -> bool:
        return self._inputs_changed

    async def do(self, key: str, step: Step[Returned_co]) -> Returned_co:
        kind, cache_key = step.tag, step.cache_key()
        if (key, cache_key) not in self._journal.results:
            if isinstance(step, AdvanceBranch):  # the branch is the client's, and follows `Landed`
                self._journal.add(as_line(result_record(key, kind, cache_key, AdvanceResult())))
            elif failure := await self._run_activity(key, cast(AnyStep, step)):
                self._failing = True
                raise failure.error()
        return step.returns.model_validate(self._journal.results[key, cache_key]["data"])

    async def _run_activity(self, key: str, step: AnyStep) -> Failure | None:
        self._draining |= self._history_is_long()
        await workflow.wait_condition(lambda: not self._cancelled and not self._is_draining())
        activity = workflow.start_activity(
            EXECUTE,
            StepInput.of(key, step, self.state.started, self._arguments),
            result_type=StepOutcome,
            activity_id=key,
            start_to_close_timeout=_FOREVER,
            heartbeat_timeout=timedelta(seconds=self._arguments.worker_timeout),
            retry_policy=_RETRIES,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        self._running.append(activity)
        try:
            outcome: StepOutcome = await activity
        except ActivityError as error:
            return _retries_exhausted(key, error)
        finally:
            self._running.remove(activity)
        self.report(outcome.report)
        return outcome.failure

    def _history_is_long(self) -> bool:
        # Continue-as-new waits for the slowest step, so a run with many jobs does it less often.
        info = workflow.info()
        short_for_jobs = (
            info.get_current_history_length() < _EVENTS_PER_JOB * self._arguments.options.jobs
        )
        large = info.get_current_history_size() > _MAX_HISTORY_BYTES
        return large or (info.is_continue_as_new_suggested() and not short_for_jobs)

    def _is_draining(self) -> bool:
        # A failure lives only in the flow's memory, so a flow that has met one runs to its end.
        return self._draining and not self._failing

    def _is_drained(self) -> bool:
        return self._is_draining() and not self._running

    def _next_input(self) -> WorkflowInput:
        return self._arguments.replace(
            journal=still_needed(self._journal.records, self.state),
            spending=spending_of(self.state),
            unarchived=self._journal.unarchived(),
        )

    def _should_archive(self) -> bool:
        return self._has_remote and self._journal.has_a_full_page()

    async def _archive_all(self) -> None:
        while self._journal.page(0).lines and await self._archive():
            pass

    async def _archive(self) -> bool:
        """Pushes a page of records to the remote, to outlast Temporal's retention period.

        Returns False if that fails; the records then stay in the workflow.
        """
        page, self._has_remote = self._journal.page(0), False
        with suppress(ActivityError, ApplicationError):
            await workflow.execute_local_activity(  # local, so as not to wait for a free slot
                ARCHIVE, page, start_to_close_timeout=timedelta(minutes=2), retry_policy=_RETRIES
            )
            self._journal.mark_archived(page)
            self._has_remote = True
        return self._has_remote

    @workflow.signal(name="report")
    def report(self, report: StepReport) -> None:
        if self._early_reports is not None:
            self._early_reports.append(report)
            return
        self._journal.take(report)
        self._remarks.extend(report.remarks)
        self._has_message |= report.sender == FROM_USER

    @workflow.signal(name="inputs_changed")
    def note_inputs_changed(self) -> None:
        self._inputs_changed = True

    @workflow.query(name="news")
    def news(self, since: int) -> RecordPage:
        return self._journal.page(since).replace(remarks=tuple(self._remarks))

    @workflow.query(name="usage")
    def usage(self, key: str) -> UsageSnapshot:
        return UsageSnapshot(
            spending=spending_of(self.state), meter=tuple(self._journal.usage.get(key, ()))
        )


def _retries_exhausted(key: str, error: ActivityError) -> Failure:
    cause = getattr(error.cause, "message", error.message)
    message = (
        f"no worker could finish {key}: {cause.rstrip('.')}. Run the same command to try again."
    )
    return Failure.of(Paused(message))
