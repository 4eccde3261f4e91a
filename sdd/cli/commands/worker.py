import logging
from typing import Any

import click

from sdd.app.runs.worker import MAX_SLOTS, serve
from sdd.cli.options import (
    setting_options,
)
from sdd.cli.terminal import Terminal


@click.command("worker")
@click.option(
    "--slots",
    metavar="N",
    type=click.IntRange(1, MAX_SLOTS),
    default=1,
    help="Steps at once.  [default: 1]",
)
@setting_options("worker")
def command(slots: int, **settings: Any) -> None:
    """Carry out steps for `sdd run --engine temporal`, in this clone, until stopped.

    The server is found as Temporal's own tools find it: TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE,
    TEMPORAL_API_KEY, TEMPORAL_TLS and so on, or a profile.
    """
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("sdd").setLevel(logging.INFO)
    serve(Terminal(**settings), slots)
