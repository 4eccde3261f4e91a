"""Any agent that speaks the Agent Client Protocol, with presets for Gemini CLI and OpenCode."""

from typing import TYPE_CHECKING

from sdd.system.extras import require_extra

if TYPE_CHECKING:
    from sdd.backends.acp.backend import AcpBackend
    from sdd.backends.base import Options


def create(options: "Options") -> "AcpBackend":
    require_extra("acp", "mcp")
    # Not at the top: the table of backends imports `presets`, and must not need the extra.
    from sdd.backends.acp.backend import AcpBackend

    return AcpBackend(options)


def find_login(options: "Options") -> str:
    return create(options).try_handshake()
