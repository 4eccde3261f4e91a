"""Hands a run over to a new workflow."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from temporalio.client import Client
from temporalio.service import RPCError

from sdd.config.settings import Config
from sdd.domain.errors import UsageError
from sdd.domain.frozen import digest
from sdd.domain.run_options import RunOptions
from sdd.engines.temporal import artifacts, server
from sdd.engines.temporal.artifacts import Artifacts
from sdd.engines.temporal.client import POLL_SECONDS, RunClient, Unreachable, WorkflowRef
from sdd.engines.temporal.journal import spending_of, still_needed, unfinished
from sdd.engines.temporal.messages import WorkflowInput, workflow_id
from sdd.engines.temporal.remote_store import Remote, RemoteStore
from sdd.engines.temporal.settings import choices_of, for_workers
from sdd.engines.temporal.versions import own_version, require_matching_worker
from sdd.engines.temporal.workflow import PlanRun
from sdd.store.journal import FORMAT, Record
from sdd.store.run import LockedRun
from sdd.system.files import write_atomically
from sdd.system.secrets import mask_data, mask_model

_WORKER_WAIT_SECONDS = 10
_TASK_TIMEOUT = timedelta(seconds=20)
"""The limit for one workflow task, which may have to fetch a long journal."""


async def require_ready(remote: Remote, config: Config, say: Callable[[str], None]) -> None:
    await remote.require_reachable()
    await _connect(lambda run: RemoteStore(remote, run), config, say)


async def launch(
    run: LockedRun,
    remote: Remote,
    config: Config,
    say: Callable[[str], None],
    options: RunOptions,
) -> RunClient:
    # Several clones may each have a run of this name.
    name = f"{run.paths.name}-{digest(run.entries[0].at, run.state.started.base)[:8]}"
    store = RemoteStore(remote, name, run.paths.refs)
    client = await _connect(lambda _: store, config, say)
    records = [*(entry.record() for entry in run.entries), *run.contents.results.values()]
    await _send_inputs(run, store, records)
    arguments = WorkflowInput(
        options=mask_model(options),
        settings=for_workers(config),
        worker_timeout=config.worker_timeout,
        journal=tuple(still_needed(mask_data(records), run.state)),
        spending=spending_of(run.state),
        version=own_version(),
    )
    ref = WorkflowRef(
        workflow=workflow_id(name, secrets.token_hex(4)),
        address=server.address_of(client),
        namespace=client.namespace,
        task_queue=config.task_queue,
        remote=remote.name,
        worker_timeout=config.worker_timeout,
        choices=choices_of(config),
        format=FORMAT,
        version=own_version(),
    )
    write_atomically(run.paths.temporal_file, ref.model_dump_json(), durable=True)
    try:
        await client.start_workflow(
            PlanRun.run,
            arguments,
            id=ref.workflow,
            task_queue=config.task_queue,
            task_timeout=_TASK_TIMEOUT,
            rpc_timeout=server.RPC_TIMEOUT,
        )
    except RPCError as error:
        raise Unreachable(
            f"Temporal did not confirm the start: {error}. Run this again."
        ) from error
    return RunClient(ref, client, store)


async def _connect(
    store_of: Callable[[str], RemoteStore], config: Config, say: Callable[[str], None]
) -> Client:
    queue = config.task_queue
    client = await server.connect(store_of, queue)
    with suppress(TimeoutError, RPCError):
        async with asyncio.timeout(min(_WORKER_WAIT_SECONDS, config.worker_timeout)):
            if not await server.has_workers(client, queue):
                say(f"waiting for a worker on the queue {queue}")
                while not await server.has_workers(client, queue):
                    await asyncio.sleep(POLL_SECONDS)
            require_matching_worker(await server.workers_of(client, queue))
            return client
    raise UsageError(
        f"no worker serves the queue {queue} at {server.address_of(client)}; start `sdd worker` "
        "in a clone of this repository, then run this again"
    )


async def _send_inputs(run: LockedRun, store: RemoteStore, records: list[Record]) -> None:
    """Pushes only what the records name: a run's pins may include the user's own branches."""
    needed = Artifacts.of([*unfinished(records, run.state), {"tip": run.state.tip}])
    refs = (*store.held(needed.commits), *store.listed("partial"), *store.listed("submodules"))
    await store.send(artifacts.load(run.paths.folder, needed.blobs), refs)
