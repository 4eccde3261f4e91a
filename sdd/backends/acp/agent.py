"""What differs from one agent program to the next."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from acp import RequestError, schema
from platformdirs import user_state_path

from sdd.backends.acp.tool_server import BRIDGE_ARGV, SERVER_NAME
from sdd.backends.base import Options, Request
from sdd.backends.direct.tools import system_prompt
from sdd.domain.frozen import digest
from sdd.domain.usage import Usage
from sdd.system.files import write_atomically

# The protocol's own error codes, as HTTP statuses.
_STATUSES = {-32000: 401, -32003: 429, -32004: 503}
_ABOUT_TOOLS = (
    f"Your tools come from the MCP server `{SERVER_NAME}`, so their names may have a prefix. They "
    "work in the checkout that the first message names, whatever other working directory you are "
    'told of. Once your result is received, reply "Done." and nothing more.'
)


@dataclass(frozen=True)
class Start:
    """How to start the program and open a session."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    servers: Sequence[schema.McpServerStdio] = ()


@dataclass(frozen=True)
class News:
    """What has happened since the agent was last asked."""

    calls: int = 0
    """Model calls that were not known before."""
    usage: Sequence[Usage] = ()
    failure: Exception | None = None
    """Set when the agent is waiting or looping, and would not say so over the protocol."""


@dataclass(frozen=True)
class ProviderError:
    message: str
    status: int | None = None
    """The HTTP status."""


class Agent(ABC):
    """One program in one dispatch."""

    name: str
    login_remedy: str
    has_preset = True
    """It has no tools but sdd's, and its system prompt is sdd's."""
    stops_when_refused = False
    """Refusing a permission request ends its prompt, with all its usage reported."""
    own_arguments: Collection[str] = ()
    """It adds these to every tool's schema, and passes them on."""

    def __init__(self, argv: Sequence[str], request: Request, options: Options) -> None:
        self._argv, self._request, self._options = argv, request, options
        self.instructions = f"{system_prompt(request.rights)}\n\n{_ABOUT_TOOLS}"
        self.counted = ""
        """What a later dispatch must know so as to count no usage twice."""

    @abstractmethod
    def start(self, bridge_env: Mapping[str, str]) -> Start: ...

    @abstractmethod
    async def news(self, session: str) -> News: ...

    @abstractmethod
    def denial(self, call: schema.ToolCallUpdate) -> str | None:
        """Why a permission request is refused; None if it is granted."""

    def chooses_in_session(self, model: str) -> bool:
        """Whether that model must be one of a session's config options."""
        return False

    async def require_login(self, models: Collection[str]) -> None:  # noqa: B027
        """Raises UsageError if it has opened a session but cannot call one of these models."""

    def observe(self, update: object) -> None:  # noqa: B027
        """Sees each update of the prompt's session, and then the prompt's response."""

    def is_counted(self, *, has_ended: bool) -> bool:
        """Whether `news` told of all usage. `has_ended` is false if the prompt was cut off."""
        return True

    def explain(self, error: RequestError) -> ProviderError:
        details = f" ({error.data})" if error.data else ""
        status = error.code if error.code > 0 else _STATUSES.get(error.code)
        return ProviderError(f"{error}{details}", status)


def tool_server(bridge_env: Mapping[str, str]) -> schema.McpServerStdio:
    env = [schema.EnvVariable(name=name, value=value) for name, value in bridge_env.items()]
    program, *arguments = BRIDGE_ARGV
    return schema.McpServerStdio(name=SERVER_NAME, command=program, args=arguments, env=env)


def own_folder(program: str, files: Mapping[str, str]) -> Path:
    """A folder with these files, for a program to start in.

    A program takes settings, hooks and `.env` from its folder and from those above, so this one is
    outside the repository. The same files give the same folder, which a resumed session needs.
    """
    folder = user_state_path("sdd") / "acp" / f"{program}-{digest(files)}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        write_atomically(folder / name, text)
    return folder
