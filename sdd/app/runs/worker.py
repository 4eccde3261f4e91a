"""`sdd worker`: carries out steps for runs on Temporal until it is interrupted."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from sdd.app.caller import Caller
from sdd.app.session.lifecycle import load_runtime
from sdd.config.flags import Flag
from sdd.domain.errors import UsageError
from sdd.domain.frozen import digest
from sdd.domain.workflows import RUN_ROLES
from sdd.system.extras import require_extra

MAX_SLOTS = 256


def serve(
    caller: Caller, slots: Annotated[int, Flag("Steps at once.  [default: 1]", "N")] = 1
) -> None:
    if not 1 <= slots <= MAX_SLOTS:
        raise UsageError(f"a worker takes 1 to {MAX_SLOTS} slots, not {slots}")
    require_extra("temporal")
    from sdd.engines.temporal.worker import RunWorker

    repository, config = caller.repository, caller.config()
    load = partial(load_runtime, caller, roles=RUN_ROLES)
    load(config)  # a worker that lacks its key must fail now, not in somebody's run
    repository.require_committer()

    home = (user_cache_path("sdd") / "worker" / digest(str(repository.common_dir))).resolve()
    home.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(home / "lock", timeout=0):
            caller.run(_until_cancelled(RunWorker(repository, home, config, load, slots).serve))
    except Timeout:
        raise UsageError(
            "a worker is running in this clone; give it more --slots, or use another clone"
        ) from None


async def _until_cancelled(work: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """Sets the event when cancelled, so that the worker can hand its steps back first."""
    stop = asyncio.Event()
    serving = asyncio.ensure_future(work(stop))
    while not serving.done():
        try:
            await asyncio.wait([serving])
        except asyncio.CancelledError:
            stop.set()
    serving.result()
