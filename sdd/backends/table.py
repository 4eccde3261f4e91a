"""The table of backends. Each is imported on first use, because their SDKs are slow to load.

NAME is the module `sdd.backends.NAME`, with `create(options)` and `find_login(options)`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Literal, TypeAlias

from sdd.backends.acp.presets import Preset, preset_of
from sdd.domain.tiers import TIERS, Tier
from sdd.system.extras import require_extra

if TYPE_CHECKING:
    from sdd.backends.base import Backend, Options


@dataclass(frozen=True)
class BackendSpec:
    models: Mapping[Tier, str]
    sdk: str | None = None
    """The module installed by the extra that is named after the backend."""
    confined: bool = True
    """Its agent's commands run in a sandbox."""
    priced_by_sdd: bool = True
    """sdd prices its tokens. If not, a budget relies on the costs that its replies report."""
    needs_instructions: bool = False
    """It does not read AGENTS.md itself, so the prompt includes that."""
    loopback: bool = True
    """A confined judge can reach the servers that it starts."""
    warning: str = ""
    """What the user is told before each run."""


_CLAUDE_MODELS: dict[Tier, str] = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
}
_GPT_MODELS: dict[Tier, str] = {
    "haiku": "gpt-6-luna",
    "sonnet": "gpt-6.1-sol",
    "opus": "gpt-6-astra",
}
_GEMINI_MODELS: dict[Tier, str] = {
    "haiku": "gemini-3.5-flash-lite",
    "sonnet": "gemini-3.8-flash",
    "opus": "gemini-3.1-pro-preview",
}
_USER_SUPPLIED = BackendSpec({tier: tier for tier in TIERS}, confined=False, priced_by_sdd=False)

BACKENDS: dict[str, BackendSpec] = {
    "anthropic": BackendSpec(_CLAUDE_MODELS, needs_instructions=True),
    "claude": BackendSpec(_CLAUDE_MODELS, sdk="claude_agent_sdk"),
    "codex": BackendSpec(_GPT_MODELS, sdk="openai_codex", loopback=False),
    "command": _USER_SUPPLIED,
    "openai": BackendSpec(_GPT_MODELS, sdk="pydantic_ai", needs_instructions=True),
    "acp": replace(
        _USER_SUPPLIED,
        sdk="acp",
        warning="sdd has no preset for this agent, which keeps its own tools. They are not "
        "sandboxed, are vetted only when it asks for permission, see its keys, and follow any "
        "agent config in the repository. Costs are only those that it reports.",
    ),
}
_ACP_PRESETS: dict[Preset, BackendSpec] = {
    "gemini": BackendSpec(_GEMINI_MODELS, sdk="acp", needs_instructions=True),
    "opencode": BackendSpec(
        _USER_SUPPLIED.models, sdk="acp", priced_by_sdd=False, needs_instructions=True
    ),
}
RUNS_A_PROGRAM = ("command", "acp")
"""The backends that start the `agent_command`, outside the sandbox."""
OBJECT = "object"
"""The recorded name of a backend object from the Python API. No setting can choose it."""

if TYPE_CHECKING:
    BackendName: TypeAlias = str
else:
    BackendName = Literal[tuple(BACKENDS)]  # so that pydantic refuses any other name

DEFAULT_MODELS = {name: dict(spec.models) for name, spec in BACKENDS.items()}


def backend_spec(name: BackendName, agent_command: str | None = None) -> BackendSpec:
    if name == "acp" and (preset := preset_of(agent_command)):
        return _ACP_PRESETS[preset]
    return _USER_SUPPLIED if name == OBJECT else BACKENDS[name]


def load_backend(name: BackendName, options: "Options") -> "Backend":
    if sdk := backend_spec(name).sdk:
        require_extra(name, sdk)
    backend: Backend = import_module(f"sdd.backends.{name}").create(options)
    return backend


def find_login(name: BackendName, options: "Options") -> str | None:
    """Which login a loaded backend would use, judged from variables and files.

    None if only a request can tell. Raises UsageError if there is none.
    """
    login: str | None = import_module(f"sdd.backends.{name}").find_login(options)
    return login
