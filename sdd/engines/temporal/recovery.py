"""Reads the workers' reports from a workflow that was terminated or that no worker can run."""

from collections.abc import Sequence
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.client import Client

from sdd.domain.frozen import Frozen
from sdd.engines.temporal.journal import WorkflowJournal, as_line, records_in
from sdd.engines.temporal.messages import Line, RecordPage, StepOutcome, StepReport
from sdd.engines.temporal.server import RPC_TIMEOUT


class _Records(Frozen):
    """The part of a `WorkflowInput` that does not change between versions."""

    journal: tuple[Line, ...]
    unarchived: RecordPage = RecordPage()


async def last_reports(client: Client, workflow: str, format: int) -> RecordPage:
    """Rebuilds records from the history. It lacks the flow's facts, which a resume recreates."""

    async def decoded(payloads: Sequence[Payload], kind: type) -> Any:
        return (await client.data_converter.decode(payloads, [kind]))[0]

    def current(lines: Sequence[Line]) -> tuple[Line, ...]:
        return tuple(map(as_line, records_in(lines, format)))

    history = await client.get_workflow_handle(workflow).fetch_history(rpc_timeout=RPC_TIMEOUT)
    start = history.events[0].workflow_execution_started_event_attributes
    given: _Records = await decoded(start.input.payloads, _Records)
    journal = WorkflowJournal(given.unarchived)
    for line in current(given.journal):
        journal.recall(line)
    for event in history.events:
        if sent := event.workflow_execution_signaled_event_attributes.input.payloads:
            report: StepReport = await decoded(sent, StepReport)
        elif returned := event.activity_task_completed_event_attributes.result.payloads:
            report = (await decoded(returned, StepOutcome)).report
        else:
            continue
        journal.take(report.replace(lines=current(report.lines)))
    return journal.unarchived()
