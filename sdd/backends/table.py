"""Which backends exist. Each is imported on first use, because their SDKs are slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, TypeAlias

from sdd.domain.tiers import Tier
from sdd.system.extras import require_extra

if TYPE_CHECKING:
    from sdd.backends.base import Backend, Options

BackendName: TypeAlias = Literal["anthropic", "claude", "codex", "command"]

_CLAUDE_MODELS: dict[Tier, str] = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
}
DEFAULT_MODELS: dict[BackendName, dict[Tier, str]] = {
    "anthropic": _CLAUDE_MODELS,
    "claude": _CLAUDE_MODELS,
    "codex": {"haiku": "gpt-6-luna", "sonnet": "gpt-6.1-sol", "opus": "gpt-6-astra"},
    "command": {"haiku": "haiku", "sonnet": "sonnet", "opus": "opus"},
}


def load_backend(name: BackendName, options: "Options") -> "Backend":
    if name in ("claude", "codex"):
        require_extra(name)
    backend: Backend = import_module(f"sdd.backends.{name}").create(options)
    return backend
