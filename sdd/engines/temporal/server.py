"""The connection to Temporal, configured as its own tools are: by profile and TEMPORAL_*."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from logging import Logger

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError

from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.engines.temporal.large_payloads import LargePayloadCodec
from sdd.engines.temporal.remote_store import RemoteStore
from sdd.system import clock

RPC_TIMEOUT = timedelta(seconds=10)
_SETTINGS = "TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS"


async def connect(
    store_of: Callable[[str], RemoteStore],
    task_queue: str,
    address: str = "localhost:7233",
    namespace: str = "default",
    log: Logger | None = None,
) -> Client:
    """`address` and `namespace` apply where the user has set none."""
    try:
        options = ClientConfig.load_client_connect_config()
    except (RuntimeError, OSError) as error:
        raise UsageError(f"Temporal's settings cannot be read: {error}") from error
    address = options.setdefault("target_host", address)
    options.setdefault("namespace", namespace)
    converter = replace(pydantic_data_converter, payload_codec=LargePayloadCodec(store_of))
    # In a client, the SDK's own log would be written across the live view.
    forwarded = replace(LoggingConfig.default, forwarding=LogForwardingConfig(log)) if log else None
    runtime = Runtime(telemetry=TelemetryConfig(logging=forwarded))
    try:
        async with clock.timeout(RPC_TIMEOUT.total_seconds()):
            client = await Client.connect(**options, data_converter=converter, runtime=runtime)
            await has_workers(client, task_queue)  # the first call that needs the namespace
    except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
        raise UsageError(
            f"cannot reach Temporal at {address}. Start it, or set {_SETTINGS} as your server "
            f"needs. The cause: {one_line(str(error), 300) or 'no answer'}"
        ) from error
    return client


async def has_workers(client: Client, task_queue: str) -> bool:
    return bool(await workers_of(client, task_queue))


async def workers_of(client: Client, task_queue: str) -> list[str]:
    """The identities of those that poll the queue. A dead one stays listed for a few minutes."""
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=task_queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    queue = await client.workflow_service.describe_task_queue(request, timeout=RPC_TIMEOUT)
    return [poller.identity for poller in queue.pollers]


def address_of(client: Client) -> str:
    return client.service_client.config.target_host
