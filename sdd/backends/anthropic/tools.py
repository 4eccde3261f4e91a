"""Runs the model's tool calls. A call that fails is answered with the reason."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from anthropic import beta_async_tool
from anthropic.lib.tools import BetaAsyncFunctionTool, BetaFunctionToolResultType, ToolError
from anthropic.lib.tools import agent_toolset as files
from anthropic.types.beta import BetaToolResultBlockParam, BetaToolUseBlock

from sdd.backends.anthropic.conversation import sendable
from sdd.backends.anthropic.tool_descriptions import SUBMIT
from sdd.backends.base import Activity, Emit, Options, Request, Said
from sdd.domain.text import one_line
from sdd.system import processes
from sdd.system.environment import agent_environment
from sdd.system.vetting import denial

_OUTPUT_BYTES = 30_000
_EDITABLE_BYTES = 8_000_000
# The command comes on stdin, because a long one would not fit in an argument.
_BASH = ("bash", "-c", 'eval "$(cat)" </dev/null')
_GREP = ("grep", "--no-index", "--exclude-standard", "--no-color", "-nIP")


class Tools:
    """Uses the SDK's file tools, which stay inside their folders for any path or symlink.

    bash and grep are ours: the SDK's bash has no sandbox, and without ripgrep its grep blocks the
    event loop.
    """

    def __init__(self, request: Request, options: Options, emit: Emit) -> None:
        self._request, self._options, self._emit = request, options, emit
        reading = files.AgentToolContext(request.checkout, allowed_roots=list(request.readable))
        tools: list[BetaAsyncFunctionTool[Any]] = [
            beta_async_tool(self._bash, name="bash"),
            beta_async_tool(self._grep, name="grep"),
            files.beta_read_tool(reading),
            files.beta_glob_tool(reading),
        ]
        if request.rights.edit:
            writing = files.AgentToolContext(request.checkout, max_file_bytes=_EDITABLE_BYTES)
            tools += [files.beta_write_tool(writing), files.beta_edit_tool(writing)]
        self._tools = {tool.name: tool for tool in tools}

    async def run(self, call: BetaToolUseBlock) -> BetaToolResultBlockParam:
        arguments = json.dumps(call.input, ensure_ascii=False)
        self._emit(Activity(sendable(_activity_text(call))))
        self._emit(Said("tool_call", sendable(f"{call.name} {arguments}")))
        result: BetaToolResultBlockParam = {"type": "tool_result", "tool_use_id": call.id}
        try:
            content = await self._call(call)
        except (ToolError, OSError, TypeError, ValueError) as error:  # the last two: bad arguments
            content, result["is_error"] = str(error), True
        if isinstance(content, str):
            content = sendable(content) if content.strip() else "(nothing)"
        self._emit(Said("tool_result", content if isinstance(content, str) else "(image or PDF)"))
        result["content"] = content
        return result

    async def _call(self, call: BetaToolUseBlock) -> BetaFunctionToolResultType:
        if call.name == SUBMIT:
            return "Received."
        if call.name not in self._tools:
            raise ToolError(f"There is no tool {call.name!r}. You have: {', '.join(self._tools)}.")
        if call.name in ("write", "edit") and isinstance(call.input, dict):
            self._refuse_git_files(str(call.input.get("file_path", "")))
        return await self._tools[call.name].call(call.input)

    def _real(self, path: str | Path) -> Path:
        return Path(os.path.realpath(self._request.checkout / path))

    def _refuse_git_files(self, path: str) -> None:
        inside = Path(os.path.relpath(self._real(path), self._real(".")))
        if ".git" in map(str.casefold, (*inside.parts, *Path(path).parts[-1:])):
            raise ToolError("Denied: git's own files may not be edited.")

    async def _bash(self, command: str) -> str:
        if "\0" in command:
            raise ToolError("A command cannot hold a NUL character.")
        if reason := denial(command, self._request.rights):
            raise ToolError(reason)
        return await self._output_of(_BASH, self._request.checkout, stdin=command)

    async def _grep(self, pattern: str, path: str | None = None) -> str:
        target, checkout = self._real(path or "."), self._real(".")
        roots = map(self._real, (checkout, *self._request.readable))
        root = next((root for root in roots if target.is_relative_to(root)), None)
        if root is None or not target.exists():
            raise ToolError(f"grep: {path} does not exist in the folders that you may read")
        # A file that is asked for by name is searched even if git ignores it.
        wanted = ["--no-exclude-standard"] * (root != checkout or target.is_file())
        git = ("git", "--literal-pathspecs", "-c", "core.quotePath=false", *_GREP, *wanted)
        argv = (*git, "-e", pattern, "--", str(target.relative_to(root)))
        found = await self._output_of(argv, root, successes=(0, 1))
        return (found if root == checkout else f"In {root}:\n{found}") if found else "no matches"

    async def _output_of(
        self, argv: Sequence[str], cwd: Path, stdin: str = "", successes: Sequence[int] = (0,)
    ) -> str:
        request, options = self._request, self._options
        exited = await processes.run(
            request.confine(argv, options.sandbox),
            cwd=cwd,
            env=agent_environment(options.pass_env) | request.env,
            stdin=stdin,
            timeout=options.command_timeout,
            keep_bytes=_OUTPUT_BYTES,
        )
        if exited.code in successes:
            return exited.output
        timed_out = f"ended after the limit of {options.command_timeout:g} seconds"
        ending = timed_out if exited.code is None else f"exit code {exited.code}"
        raise ToolError(f"{exited.output.rstrip()}\n[{ending}]".lstrip())


def _activity_text(call: BetaToolUseBlock) -> str:
    arguments = call.input if isinstance(call.input, dict) else {}
    targets = (arguments.get(name) for name in ("command", "file_path", "pattern"))
    return one_line(f"{call.name} {next(filter(None, targets), '')}", 120)
