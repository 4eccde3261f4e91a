"""Reads what the workers reported to a workflow that was terminated, or that none can run."""

from collections.abc import Sequence
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.client import Client

from sdd.engines.temporal.logbook import Logbook
from sdd.engines.temporal.messages import News, Order, Outcome, Report
from sdd.engines.temporal.server import RPC_TIMEOUT


async def last_reports(client: Client, workflow: str) -> News:
    """The flow's own notes are not in a history, but it makes them again from these results."""

    async def decoded(payloads: Sequence[Payload], kind: type) -> Any:
        return (await client.data_converter.decode(payloads, [kind]))[0]

    history = await client.get_workflow_handle(workflow).fetch_history(rpc_timeout=RPC_TIMEOUT)
    start = history.events[0].workflow_execution_started_event_attributes
    order: Order = await decoded(start.input.payloads, Order)
    book = Logbook(order.unarchived)
    for line in order.journal:
        book.recall(line)
    for event in history.events:
        if sent := event.workflow_execution_signaled_event_attributes.input.payloads:
            report: Report = await decoded(sent, Report)
        elif returned := event.activity_task_completed_event_attributes.result.payloads:
            report = (await decoded(returned, Outcome)).report
        else:
            continue
        book.take(report)
    return book.unarchived()
