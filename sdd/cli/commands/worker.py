import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import click
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from sdd.cli.runs import current_repository
from sdd.cli.session import equip
from sdd.cli.settings import load_config
from sdd.domain.errors import UsageError
from sdd.domain.model import digest
from sdd.domain.roles import RUN_ROLES
from sdd.system.extras import require_extra


@click.command("worker")
@click.option("--remote", metavar="NAME|URL", help="The runs' git remote.  [default: origin]")
@click.option("--task-queue", metavar="NAME", help="The queue to serve.  [default: sdd]")
@click.option(
    "--slots",
    metavar="N",
    type=click.IntRange(1, 256),
    default=1,
    help="Steps at once.  [default: 1]",
)
@click.option(
    "--backend",
    type=click.Choice(["anthropic", "claude", "codex", "command"]),
    help="For runs that name none.  [default: anthropic]",
)
@click.option("--agent-command", metavar="CMD", help="The program for the command backend.")
def command(slots: int, **flags: Any) -> None:
    """Carry out steps for `sdd run --engine temporal`, in this clone, until stopped.

    The server is found as Temporal's own tools find it: TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE,
    TEMPORAL_API_KEY, TEMPORAL_TLS and so on, or a profile.
    """
    require_extra("temporal")
    from sdd.engines.temporal.worker import Workshop

    repository = current_repository()
    config = load_config(repository.root, flags)
    equipped = partial(equip, roles=RUN_ROLES, repository=repository)
    equipped(config)  # a worker that lacks its key must fail now, not in somebody's run
    repository.require_committer()

    home = (user_cache_path("sdd") / "worker" / digest(str(repository.common_dir))).resolve()
    home.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("sdd").setLevel(logging.INFO)
    try:
        with FileLock(home / "lock", timeout=0):
            asyncio.run(_until_signalled(Workshop(repository, home, config, equipped, slots).serve))
    except Timeout:
        raise UsageError(
            "a worker is running in this clone; give it more --slots, or use another clone"
        ) from None


async def _until_signalled(serve: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await serve(stop)
