"""Runs one dispatch as one query, in a Claude Code process of its own."""

import json
import logging
import shutil
from collections import deque
from importlib.metadata import files
from pathlib import Path
from typing import cast

import claude_agent_sdk as sdk
from claude_agent_sdk.types import EffortLevel, HookEvent

from sdd.backends.base import BackendFailure, Emit, Options, Outcome, Request
from sdd.backends.claude import login
from sdd.backends.claude.conversation import MessageReader
from sdd.backends.claude.guard import EDITING, READING, ToolGuard
from sdd.backends.effort import at_least_low
from sdd.backends.runtime.launch import Launch, exec_without, launching
from sdd.domain.errors import UsageError
from sdd.system.environment import agent_environment, is_provider_key

_MAX_MESSAGE_BYTES = 64 * 2**20  # the SDK's 1 MB is less than one screenshot that an agent reads
_AFTER_TOOLS = cast(HookEvent, "PostToolBatch")  # the SDK passes it on, but has no type for it


def bundled_program() -> Path:
    """Not the one on PATH, which may lack the options and hooks that the tool guard needs."""
    for file in files("claude-agent-sdk") or ():
        if file.name == "claude" and Path(file.locate()).is_file():
            return Path(file.locate())
    raise UsageError(
        "claude-agent-sdk was installed without its program. "
        "Reinstall sdd's [claude] extra from a wheel for this platform."
    )


class ClaudeBackend:
    has_checked_models = False

    def __init__(self, options: Options) -> None:
        self._program = bundled_program()
        self._options = options
        self._login = login.Login.read()
        self.is_on_cloud = self._login.is_on_cloud()
        self._bash = shutil.which("bash") or "/bin/bash"
        # Otherwise the SDK logs an error over the live view whenever sdd stops the program.
        logging.getLogger(sdk.__name__).addHandler(logging.NullHandler())

    async def run(self, request: Request, emit: Emit) -> Outcome:
        reader = MessageReader(request.model, emit)
        reader.announce_call()
        errors: deque[str] = deque(maxlen=5)
        async with launching(self._options.state, self._environment(request)) as launch:
            options = self._sdk_options(request, launch, reader)
            options.stderr = errors.append
            client = sdk.ClaudeSDKClient(options)
            try:
                return await _converse(client, request.prompt, reader)
            except sdk.ClaudeSDKError as error:
                cause = " ".join(errors) or error
                raise BackendFailure("spoiled", f"Claude Code failed: {cause}") from error
            finally:
                await launch.end()  # first, or the agent keeps working for a few seconds
                await client.disconnect()
                reader.meter.report()

    def _environment(self, request: Request) -> dict[str, str]:
        timeout = str(round(self._options.command_timeout * 1000))
        return {
            **agent_environment(keep=(*login.VARIABLES, *self._options.pass_env)),
            # A writer's conversation waits through checks and a review before its fix round.
            **({"CLAUDE_CODE_PROMPT_CACHE_TTL": "1h"} if request.rights.edit else {}),
            **self._login.environment(),
            "BASH_DEFAULT_TIMEOUT_MS": timeout,
            "BASH_MAX_TIMEOUT_MS": timeout,
            "CLAUDE_CODE_SHELL": self._bash,  # commands are vetted as bash
            "CLAUDE_CODE_MAX_RETRIES": "2",  # sdd does the longer waits itself
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # a judge would read the writer's notes
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "DISABLE_AUTOUPDATER": "1",
            **request.env,
        }

    def _sdk_options(
        self, request: Request, launch: Launch, reader: MessageReader
    ) -> sdk.ClaudeAgentOptions:
        guard, plugins = ToolGuard(request), self._options.user_plugins
        options = sdk.ClaudeAgentOptions(
            cli_path=launch.program(self._program),
            cwd=request.checkout,
            env={
                **launch.env,
                "CLAUDE_CODE_SHELL_PREFIX": self._shell_prefix(request, launch),
                "CLAUDE_CODE_TMPDIR": str(launch.scratch),
            },
            model=request.model,
            effort=cast(EffortLevel | None, at_least_low(request.effort)),
            resume=request.resume,
            system_prompt={"type": "preset", "preset": "claude_code"},
            output_format={"type": "json_schema", "schema": dict(request.schema)},
            verbatim_prompts=True,  # `@path` and `/command` in a plan stay text
            # Listed, because there are more ways to delegate than the Agent tool.
            tools=[
                "Bash",
                *READING,
                *(EDITING if request.rights.edit else ()),
                *(("Skill",) if plugins else ()),
            ],
            permission_mode="default",
            can_use_tool=guard.permit,
            hooks={
                "PreToolUse": [sdk.HookMatcher(hooks=[guard.before_tool])],
                "PostToolUse": [sdk.HookMatcher(hooks=[guard.after_tool])],
                _AFTER_TOOLS: [sdk.HookMatcher(hooks=[reader.after_tools])],
            },
            settings=json.dumps(self._login.model_dump(by_alias=True, exclude_none=True)),
            setting_sources=["user", "project"] if plugins else [],
            strict_mcp_config=not plugins,
            include_partial_messages=True,
            max_buffer_size=_MAX_MESSAGE_BYTES,
        )
        if request.is_minimal:  # these would be nearly all of its cost
            options.system_prompt, options.tools, options.output_format = None, [], None
        if not plugins:  # attachments quote changed files past every hook, but also list skills
            options.env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
        if not plugins and self._options.reads_instructions:
            _add_instructions(options, request.checkout)
        return options

    def _shell_prefix(self, request: Request, launch: Launch) -> str:
        """Writes the script that replaces bash and runs the agent's commands in the sandbox."""
        keys = set(filter(is_provider_key, launch.env)) - set(self._options.pass_env)
        # Each command ends by writing its working directory there, for the next one to start in.
        sandbox = self._options.sandbox.with_cache(launch.scratch)
        bash = [self._bash, "--norc"]  # on a socket it reads .bashrc, where people keep keys
        confined = request.confine(bash, sandbox)
        # For a command, Claude Code splits the prefix at its last " -", which must not be one in a
        # folder's name. For an MCP server, it takes the whole prefix as a path.
        launch.script("shell", exec_without(keys, confined))
        return str(launch.script("shell -c", exec_without(keys, [*confined, "-c"])))


def _add_instructions(options: sdk.ClaudeAgentOptions, checkout: Path) -> None:
    """Loads the project's instructions without its settings, which can run hooks."""
    options.add_dirs = [checkout]
    options.env["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1"
    if (checkout / "AGENTS.md").is_file() and not (checkout / "CLAUDE.md").is_file():
        options.extra_args["append-system-prompt-file"] = str(checkout / "AGENTS.md")


async def _converse(client: sdk.ClaudeSDKClient, prompt: str, reader: MessageReader) -> Outcome:
    await client.connect()
    await client.query(prompt)
    async for message in client.receive_messages():
        if outcome := reader.read(message):
            return outcome
    raise BackendFailure("spoiled", "Claude Code exited without a result")
