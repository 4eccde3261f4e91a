"""Any agent that speaks the Agent Client Protocol, with presets for Gemini CLI and OpenCode."""

from typing import TYPE_CHECKING

from sdd.system.extras import require_extra

if TYPE_CHECKING:
    from sdd.backends.acp.backend import AcpBackend
    from sdd.backends.base import Options


def create(options: "Options") -> "AcpBackend":
    backend = _backend(options)
    # Alone, it makes the run's first dispatch, whose handshake comes before any spend.
    if len(options.models_in_use) > 1:
        backend.try_handshake()
    return backend


def find_login(options: "Options") -> str:
    return _backend(options).try_handshake()


def _backend(options: "Options") -> "AcpBackend":
    require_extra("acp", "mcp")
    # Not at the top: the table of backends imports `presets`, and must not need the extra.
    from sdd.backends.acp.backend import AcpBackend

    return AcpBackend(options)
