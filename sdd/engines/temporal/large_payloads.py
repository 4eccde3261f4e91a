"""Sends a large payload through the git remote, and only its name through Temporal."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadCodec, SerializationContext, WithSerializationContext

from sdd.engines.temporal.messages import run_of
from sdd.engines.temporal.remote_store import RemoteStore

# Far below the server's 2 MB, because one message may start a step for every job.
_MAX_BYTES = 64_000
_ENCODING = b"binary/sdd-remote"


@dataclass(frozen=True)
class LargePayloadCodec(PayloadCodec, WithSerializationContext):
    store_of: Callable[[str], RemoteStore]
    workflow: str = ""

    def with_context(self, context: SerializationContext) -> "LargePayloadCodec":
        return replace(self, workflow=getattr(context, "workflow_id", None) or "")

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await self._upload(p) if p.ByteSize() > _MAX_BYTES else p for p in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [
            await self._download(p) if p.metadata.get("encoding") == _ENCODING else p
            for p in payloads
        ]

    async def _upload(self, payload: Payload) -> Payload:
        run, data = run_of(self.workflow), payload.SerializeToString(deterministic=True)
        name = f"payloads/{hashlib.sha256(data).hexdigest()}"
        await self.store_of(run).send({name: data})
        return Payload(metadata={"encoding": _ENCODING}, data=f"{run}/{name}".encode())

    async def _download(self, reference: Payload) -> Payload:
        run, name = reference.data.decode().split("/", 1)
        store = self.store_of(run)
        if not store.held([name]):
            await store.fetch([name])
        return Payload.FromString((await store.read([name]))[name])
