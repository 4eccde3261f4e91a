"""`sdd mcp`: the Python API as tools for a chat, over the Model Context Protocol."""

import os
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.system.environment import AGENT_REFLOG_MARK
from sdd.system.extras import require_extra


def mcp(*, cwd: str | os.PathLike[str] | None = None) -> None:
    """Serves the repository around `cwd` on stdin and stdout, until stdin closes."""
    require_extra("mcp", "mcp")
    # With `user_plugins`, a run's own agents load the user's plugins, and so would start this.
    if os.environ.get("GIT_REFLOG_ACTION") == AGENT_REFLOG_MARK:
        raise UsageError("`sdd mcp` speaks for the user, so an agent of a run cannot start it")
    if not (folder := Path(cwd or "").absolute()).is_dir():
        raise UsageError(f"there is no folder at {folder}")
    from sdd.integrations.mcp.server import create_server  # needs the extra

    create_server(folder).run("stdio")
