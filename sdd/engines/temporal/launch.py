"""Hands a run over to a new workflow."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from temporalio.client import Client
from temporalio.service import RPCError

from sdd.domain.errors import UsageError
from sdd.domain.model import digest
from sdd.effects.config import Config
from sdd.engines.temporal import cargo, server
from sdd.engines.temporal.cargo import Cargo
from sdd.engines.temporal.depot import Depot, Remote
from sdd.engines.temporal.link import POLL_SECONDS, Link, OutOfTouch, Ticket
from sdd.engines.temporal.logbook import account_of, still_needed, unfinished
from sdd.engines.temporal.messages import Order, workflow_id
from sdd.engines.temporal.settings import choices_of, for_workers
from sdd.engines.temporal.workflow import PlanRun
from sdd.store.journal import Record
from sdd.store.run import OpenRun
from sdd.system.environment import redact
from sdd.system.files import write_atomically

_WORKER_WAIT_SECONDS = 10
_TASK_TIMEOUT = timedelta(seconds=20)
"""For one turn of the workflow, which may have to fetch a long journal."""


async def require_ready(remote: Remote, config: Config, say: Callable[[str], None]) -> None:
    await remote.require_reachable()
    await _connect(lambda run: Depot(remote, run), config, say)


async def launch(
    run: OpenRun,
    remote: Remote,
    config: Config,
    say: Callable[[str], None],
    users_pass: tuple[str, ...] = (),
) -> Link:
    # Several clones may each have a run of this name.
    name = f"{run.place.name}-{digest(run.entries[0].at, run.state.started.base)[:8]}"
    depot = Depot(remote, name, run.place.refs)
    client = await _connect(lambda _: depot, config, say)
    records = [*(entry.record() for entry in run.entries), *run.contents.results.values()]
    await _send_inputs(run, depot, records)
    order = Order(
        terms=config.terms.but(users_pass=users_pass),
        settings=for_workers(config),
        worker_timeout=config.worker_timeout,
        journal=tuple(map(redact, still_needed(records, run.state))),
        account=account_of(run.state),
    )
    ticket = Ticket(
        workflow=workflow_id(name, secrets.token_hex(4)),
        address=server.address_of(client),
        namespace=client.namespace,
        task_queue=config.task_queue,
        remote=remote.name,
        worker_timeout=config.worker_timeout,
        choices=choices_of(config),
    )
    write_atomically(run.place.ticket, ticket.model_dump_json(), durable=True)
    try:
        await client.start_workflow(
            PlanRun.run,
            order,
            id=ticket.workflow,
            task_queue=config.task_queue,
            task_timeout=_TASK_TIMEOUT,
            rpc_timeout=server.RPC_TIMEOUT,
        )
    except RPCError as error:
        raise OutOfTouch(f"Temporal did not confirm the start: {error}. Run this again.") from error
    return Link(ticket, client, depot)


async def _connect(
    depot_of: Callable[[str], Depot], config: Config, say: Callable[[str], None]
) -> Client:
    queue = config.task_queue
    client = await server.connect(depot_of, queue)
    with suppress(TimeoutError, RPCError):
        async with asyncio.timeout(min(_WORKER_WAIT_SECONDS, config.worker_timeout)):
            if not await server.has_workers(client, queue):
                say(f"waiting for a worker on the queue {queue}")
                while not await server.has_workers(client, queue):
                    await asyncio.sleep(POLL_SECONDS)
            return client
    raise UsageError(
        f"no worker serves the queue {queue} at {server.address_of(client)}; start `sdd worker` "
        "in a clone of this repository, then run this again"
    )


async def _send_inputs(run: OpenRun, depot: Depot, records: list[Record]) -> None:
    """Only what the records name: a run's pins may also hold the user's own branches."""
    needed = Cargo.of([*unfinished(records, run.state), {"tip": run.state.tip}])
    refs = (*depot.held(needed.commits), *depot.listed("partial"), *depot.listed("submodules"))
    await depot.send(cargo.load(run.place.folder, needed.blobs), refs)
