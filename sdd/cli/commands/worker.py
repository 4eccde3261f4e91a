import logging
from typing import Any

from sdd.app.runs.worker import serve
from sdd.cli.options import command_with
from sdd.cli.terminal import Terminal
from sdd.config.flags import split


@command_with("worker", serve, settings_of="worker")
def command(**given: Any) -> None:
    """Carry out steps for `sdd run --engine temporal`, in this clone, until stopped.

    The server is found as Temporal's own tools find it: TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE,
    TEMPORAL_API_KEY, TEMPORAL_TLS and so on, or a profile.
    """
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("sdd").setLevel(logging.INFO)
    options, settings = split(given, serve)
    serve(Terminal(**settings), **options)
