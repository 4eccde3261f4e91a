"""`sdd serve`: starts the services of the user's folder."""

import sys
from collections.abc import Sequence
from pathlib import Path

from sdd.app.caller import Caller
from sdd.domain.errors import UsageError
from sdd.effects.shell import find_sandbox
from sdd.git.repository import find_root
from sdd.system import serve
from sdd.system.environment import child_environment
from sdd.system.rights import WRITER


def serve_folder(caller: Caller, command: Sequence[str]) -> int:
    """The services are the repository's words, so they are confined. `command` is the user's."""
    here = caller.cwd.resolve()
    root = find_root(here) or here
    config = caller.config(root=root)
    if not config.services:
        raise UsageError(serve.NO_SERVICES)
    read_only = (
        root / ".git",
        root / ".smartpowers",
        Path(sys.base_prefix),
        Path(serve.SUPERVISOR),
    )
    return serve.serve(
        [service.model_dump() for service in config.declared_services],
        str(root),
        command,
        child_environment(config.pass_env),
        find_sandbox(config).wrap((), root, WRITER, read_only),
    )
