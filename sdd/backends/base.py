"""What sdd asks of an agent runtime.

A backend runs one conversation to its end. Validation, repair, retries, waiting, limits and
budgets live once, above the backends, in `sdd.effects.agents`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable

from sdd.domain.tiers import Tier
from sdd.domain.usage import Usage
from sdd.system.rights import Isolation, Rights
from sdd.system.sandbox import Sandbox


@dataclass(frozen=True)
class Request:
    role: str
    tier: Tier
    model: str
    prompt: str
    """The next user message: the whole brief, or a follow-up when `resume` is set."""
    schema: Mapping[str, Any]
    """JSON Schema of the result, with no `$ref`. Some properties are optional."""
    rights: Rights
    checkout: Path
    readable: tuple[Path, ...] = ()
    """Folders outside the checkout that hold files which the prompt names."""
    effort: str | None = None
    resume: str | None = None
    task: str | None = None
    round: int = 0
    question: str | None = None
    items: tuple[Mapping[str, str], ...] = ()
    isolation: Isolation | None = None
    is_minimal: bool = False
    """It only tries the model, so the backend may leave out its instructions and tools."""
    max_silence_s: float | None = None
    """A server that sends nothing for so long is down. None leaves that to the backend."""

    @property
    def env(self) -> dict[str, str]:
        """Variables that the agent's commands need on top of sdd's own."""
        return dict(self.isolation.env) if self.isolation else {}

    def confine(self, argv: Sequence[str], sandbox: Sandbox) -> list[str]:
        return sandbox.wrap(argv, self.checkout, self.rights, self.readable, self.isolation)


@dataclass(frozen=True)
class Turn:
    """The model is about to be called. `emit` raises here when a limit forbids that."""


@dataclass(frozen=True)
class Activity:
    """What the agent is doing, in a few words for the live view."""

    text: str


@dataclass(frozen=True)
class Said:
    """One entry of the transcript."""

    speaker: Literal["assistant", "tool_call", "tool_result", "runtime"]
    text: str


Event: TypeAlias = Turn | Activity | Said | Usage
"""A `Usage` is an increment, sent as soon as it is known, and never sent twice."""

Emit: TypeAlias = Callable[[Event], None]


@dataclass(frozen=True)
class Outcome:
    result: object
    """As the agent gave it, unvalidated; None when it gave none."""
    resume: str | None = None


FailureKind: TypeAlias = Literal[
    "rate_limit",  # wait, together with every other worker
    "transient",  # wait and try again
    "spoiled",  # a crash, a full context or a lost conversation: start a new one
    "refused",  # by the model or a content filter: take a fallback, or start a new conversation
    "fatal",  # trying again now cannot help: take a fallback, or pause
]
ENDS_CONVERSATION: tuple[FailureKind, ...] = ("spoiled", "refused")


class BackendFailure(Exception):
    """A structured failure. Bad credentials or an unknown model raise UsageError instead."""

    def __init__(
        self,
        kind: FailureKind,
        message: str,
        *,
        retry_after_s: float | None = None,
        resume: str | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after_s = retry_after_s
        self.resume = resume
        """Set when the conversation made progress and a follow-up can continue it."""


@dataclass(frozen=True)
class Options:
    """What backends are built from. A field with a setting's name has that setting's value."""

    state: Path
    """A private folder for conversations. It may not exist yet, and it outlives the process."""
    sandbox: Sandbox = field(default_factory=Sandbox)
    agent_command: str | None = None
    pass_env: tuple[str, ...] = ()
    provider: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"
    user_plugins: bool = False
    command_timeout: float = 600
    cwd: Path = Path()
    """Where the user's relative paths start."""
    backend_object: "Backend | None" = None
    models_in_use: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By backend, every model that the run could choose."""
    reads_instructions: bool = True
    """False if the checkout's AGENTS.md is under review. The prompt then has the base's."""


class Backend(Protocol):
    """Built from `Options`. The constructor writes nothing and starts no agent; it raises
    UsageError for what it can already tell is wrong, such as a missing key or model."""

    async def run(self, request: Request, emit: Emit) -> Outcome:
        """Runs the conversation. Leaves no child process, even if cancelled or `emit` raises."""
        ...


@runtime_checkable
class CheckableBackend(Backend, Protocol):
    """One that `sdd.effects.agents.model_check` may send a request to try a key or a model."""

    has_checked_models: bool
    """The server's list settled them, so no request is needed."""
    is_on_cloud: bool
    """A cloud grants each model separately, so even a default one may be refused."""
