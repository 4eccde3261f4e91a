"""Chooses the preset, and runs each dispatch on an agent process of its own."""

import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from sdd.backends.acp.agent import Agent
from sdd.backends.acp.dispatch import AcpDispatch
from sdd.backends.acp.gemini import Gemini, require_listed
from sdd.backends.acp.generic import GenericAgent
from sdd.backends.acp.opencode import OpenCode
from sdd.backends.acp.presets import Preset, preset_of
from sdd.backends.acp.session import open_session
from sdd.backends.acp.tool_server import ToolServer
from sdd.backends.base import BackendFailure, Emit, Options, Outcome, Request
from sdd.backends.blocking import run_blocking
from sdd.backends.command import agent_argv
from sdd.backends.direct.tools import Toolbox, ToolResult, definitions
from sdd.domain.errors import UsageError
from sdd.domain.tiers import TIERS
from sdd.system.rights import JUDGE

_AGENTS: dict[Preset | None, type[Agent]] = {
    "gemini": Gemini,
    "opencode": OpenCode,
    None: GenericAgent,
}
# These programs take keys for many more providers than sdd's other backends do.
_AGENTS_KEY = re.compile(r"\w+_API_KEY|OPENCODE_\w+|GOOGLE_CLOUD_ACCESS_TOKEN")
_MODEL_FLAG = re.compile(r"-m|--model(=.*)?")


class AcpBackend:
    is_on_cloud = False

    def __init__(self, options: Options) -> None:
        if not options.agent_command:
            raise UsageError(
                "the acp backend needs a program; give --agent-command gemini, "
                "--agent-command opencode, or the command that starts another agent in ACP mode"
            )
        self._options, preset = options, preset_of(options.agent_command)
        self._argv, self._agent = agent_argv(options.agent_command, options.cwd), _AGENTS[preset]
        self._models = options.models_in_use.get("acp", ())
        if preset and any(map(_MODEL_FLAG.fullmatch, self._argv)):
            raise UsageError("give the model to sdd with --model, not in --agent-command")
        # Left to itself and with no login, it would send the code to a free model of its maker's.
        if preset == "opencode" and (unset := [tier for tier in TIERS if tier in self._models]):
            raise UsageError(
                f"OpenCode needs a model for {', '.join(unset)}. Give --model PROVIDER/MODEL, or "
                "name one for each tier under [models.acp]; `opencode models` lists them."
            )
        self.has_checked_models = preset == "gemini" and require_listed(self._models)

    async def run(self, request: Request, emit: Emit) -> Outcome:
        options = self._options
        keys = set(filter(_AGENTS_KEY.fullmatch, os.environ)) - set(options.pass_env)
        async with Toolbox(request, options, emit, hidden=keys) as toolbox:
            agent = self._agent(self._argv, request, options)
            return await AcpDispatch(agent, toolbox, request, options, emit).run()

    def try_handshake(self) -> str:
        """Starts the agent and opens a session, as a dispatch would. Calls no model."""
        with tempfile.TemporaryDirectory() as folder:
            try:
                return run_blocking(self._handshake(Path(folder)))
            except BackendFailure as failure:
                raise UsageError(str(failure)) from failure

    async def _handshake(self, folder: Path) -> str:
        async def no_tool(*_: object) -> ToolResult:
            return ToolResult("There is no work in progress.", is_error=True)

        model = next(iter(self._models), "sonnet")
        request = Request("doctor", "sonnet", model, "", {"type": "object"}, JUDGE, folder)
        options = replace(self._options, state=folder)
        agent = self._agent(self._argv, request, options)
        async with (
            ToolServer(definitions(request), no_tool) as tools,
            open_session(agent, object(), tools, request, options) as session,
        ):
            return f"{session.program} opens a session with its own login"
