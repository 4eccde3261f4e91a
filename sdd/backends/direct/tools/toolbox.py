"""Runs a model's tool calls. A call that fails is answered with the reason."""

import asyncio
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Self

from pydantic import NonNegativeInt, ValidationError, validate_call

from sdd.backends.base import Activity, Emit, Options, Request, Said
from sdd.backends.direct.tools.descriptions import SUBMIT, definitions
from sdd.backends.direct.tools.files import FileTools
from sdd.backends.direct.tools.folders import Folders
from sdd.backends.direct.tools.repetition import Repetition
from sdd.backends.direct.tools.results import ToolFailure, ToolResult, sendable
from sdd.backends.direct.tools.shell import OUTPUT_BYTES, SERVER_ARGV, SharedShell
from sdd.domain.text import one_line, without_escapes
from sdd.system import processes
from sdd.system.environment import agent_environment
from sdd.system.vetting import denial

_GREP = ("grep", "--no-index", "--exclude-standard", "--no-color", "-nIP")


class Toolbox:
    """The tools of one dispatch. Leaving its `async with` block ends their processes."""

    def __init__(
        self, request: Request, options: Options, emit: Emit, hidden: Collection[str] = ()
    ) -> None:
        """`hidden` names variables that commands must not see, beside the usual keys."""
        self._request, self._options, self._emit = request, options, emit
        self._folders = Folders(request, options.sandbox)
        temp = {"TMPDIR": str(self._folders.temp)}
        inherited = agent_environment(options.pass_env).items()
        self._env = {name: value for name, value in inherited if name not in hidden}
        self._env |= temp | request.env
        argv = request.confine(SERVER_ARGV, options.sandbox)
        self._shell = SharedShell(argv, request.checkout, self._env)
        self._names = [definition.name for definition in definitions(request)]
        self._one_at_a_time, self._repetition = asyncio.Lock(), Repetition()
        self.submitted: object = None
        """The arguments of the last call to `submit_result`, unvalidated."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._shell.close()

    async def call(self, name: str, arguments: object) -> ToolResult:
        """Runs one call, and emits it and its result. Calls run in the order that they arrive."""
        async with self._one_at_a_time:
            self._emit(Activity(one_line(sendable(_activity_text(name, arguments)), 120)))
            shown = json.dumps(arguments, ensure_ascii=False)
            self._emit(Said("tool_call", sendable(f"{name} {shown}")))
            try:
                result = await self._call(name, arguments)
            except (ToolFailure, OSError, TypeError, ValueError) as error:
                result = ToolResult(_reason(error), is_error=True)
            text = sendable(without_escapes(result.text))
            result = replace(result, text=text if text.strip() else "(nothing)")
            if warning := self._repetition.warning(name, arguments, result):
                result = result.with_note(warning)
            self._emit(Said("tool_result", result.text))
            return result

    async def _call(self, name: str, arguments: object) -> ToolResult:
        if name not in self._names:
            raise ToolFailure(f"There is no tool {name!r}. You have: {', '.join(self._names)}.")
        if name == SUBMIT:
            self.submitted = arguments
            return ToolResult("Received.")
        if not isinstance(arguments, dict):
            raise ToolFailure("The arguments must be a JSON object.")
        if name in ("bash", "grep"):
            running = _checked(getattr(Toolbox, f"_{name}"))(self, **arguments)
        else:
            tool = _checked(getattr(FileTools, name))
            running = asyncio.to_thread(tool, FileTools(self._folders), **arguments)
        result: ToolResult = await running
        return result

    async def _bash(self, command: str) -> ToolResult:
        if "\0" in command:
            raise ToolFailure("A command cannot hold a NUL character.")
        if reason := denial(command, self._request.rights):
            raise ToolFailure(reason)
        exited = await self._shell.run(command, self._options.command_timeout)
        return ToolResult(self._output_of(exited))

    async def _grep(
        self, pattern: str, path: str | None = None, context: NonNegativeInt | None = None
    ) -> ToolResult:
        folders = self._folders
        if not (target := folders.readable(path or ".")).exists():
            raise ToolFailure(f"{path} does not exist")
        root = folders.root_of(target)
        # A file that is asked for by name is searched even if git ignores it.
        is_elsewhere = root != folders.checkout
        wanted = ["--no-exclude-standard"] if is_elsewhere or target.is_file() else []
        git = ("git", "-C", str(root), "--literal-pathspecs")
        grep = ("-c", "core.quotePath=false", *_GREP, f"-C{2 if context is None else context}")
        argv = (*git, *grep, *wanted, "-e", pattern, "--", str(target.relative_to(root)))
        request = replace(self._request, readable=(*self._request.readable, root))
        exited = await processes.run(
            request.confine(argv, self._options.sandbox),
            cwd=folders.checkout,
            env=self._env,
            timeout=self._options.command_timeout,
            keep_bytes=OUTPUT_BYTES,
        )
        if not (found := self._output_of(exited, successes=(0, 1))):
            return ToolResult("no matches")
        return ToolResult(f"In {folders.shown(root)}:\n{found}" if is_elsewhere else found)

    def _output_of(self, exited: processes.Exited, successes: Sequence[int] = (0,)) -> str:
        if exited.code in successes:
            return exited.output
        timed_out = f"ended after the limit of {self._options.command_timeout:g} seconds"
        ending = timed_out if exited.code is None else f"exit code {exited.code}"
        raise ToolFailure(f"{exited.output.rstrip()}\n[{ending}]".lstrip())


@cache
def _checked(tool: Callable[..., Any]) -> Callable[..., Any]:
    return validate_call(tool)


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return "\n".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
    return str(error)


def _activity_text(name: str, arguments: object) -> str:
    given = arguments if isinstance(arguments, dict) else {}
    targets = (given.get(field) for field in ("command", "file_path", "pattern"))
    return f"{name} {next(filter(None, targets), '')}"
