"""Any program as the agent: one JSON request on stdin, one JSON reply on stdout's last line."""

import json
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from shutil import which
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from sdd.backends.base import BackendFailure, Emit, Options, Outcome, Request, Said, Turn
from sdd.domain.errors import UsageError
from sdd.domain.text import parse_json
from sdd.domain.usage import Usage
from sdd.system import processes
from sdd.system.environment import agent_environment

_MAX_OUTPUT_BYTES = 8_000_000
_LOGINS = ("CLAUDE_CODE_OAUTH_TOKEN", "CODEX_ACCESS_TOKEN")
_PRICED_USAGE = re.compile(r'"usage"\s*:\s*(\{(?=[^{}]*"cost_usd")[^{}]*\})')
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_INTERPRETER = re.compile(r"python[\d.]*|(ba|z)?sh|node|ruby")


class _Error(BaseModel):
    kind: Literal["rate_limit", "transient", "refused", "fatal"]
    message: str = ""
    retry_after_s: _Amount | None = None


class _Usage(BaseModel):
    input_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    cache_read_tokens: NonNegativeInt = 0
    cache_write_tokens: NonNegativeInt = 0
    cost_usd: _Amount | None = None


class _Reply(BaseModel):
    result: Any = None
    resume: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    usage: _Usage | None = None
    error: _Error | None = None


class CommandBackend:
    def __init__(self, options: Options) -> None:
        self._argv = agent_argv(options.agent_command, options.cwd)
        self._keep = (*_LOGINS, *options.pass_env)

    async def run(self, request: Request, emit: Emit) -> Outcome:
        def count(output: str) -> None:
            if usage := _usage_in(output):
                emit(usage)

        emit(Turn())
        done = await processes.run(
            self._argv,
            cwd=request.checkout,
            env=agent_environment(self._keep) | request.env,
            stdin=_encode(request),
            keep_bytes=_MAX_OUTPUT_BYTES,
            stderr_apart=True,
            on_output=count,
            supervised=True,
        )
        earlier_lines, _, last_line = done.output.rstrip().rpartition("\n")
        if log_text := f"{earlier_lines[-64_000:]}\n{done.errors}".strip():
            emit(Said("runtime", log_text))
        try:
            reply = _Reply.model_validate(parse_json(last_line))
        except ValueError as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            printed = (done.errors.strip() or last_line)[-500:]
            problem = f"exited with code {done.code} and no valid reply ({cause})"
            raise BackendFailure("spoiled", f"the agent command {problem}: {printed}") from error

        if not (reply.usage or reply.error):
            emit(Usage())  # records the cost as unknown, not as zero
        if failure := reply.error:
            raise BackendFailure(failure.kind, failure.message, retry_after_s=failure.retry_after_s)
        if done.code:
            raise BackendFailure("spoiled", f"the agent command exited with code {done.code}")
        return Outcome(reply.result, reply.resume)


def _usage_in(output: str) -> Usage | None:
    """The usage that the agent reported, whatever is wrong with the rest of its reply."""
    reported = None
    try:
        reported = parse_json(output.rstrip().rpartition("\n")[2]).get("usage")
    except (ValueError, AttributeError):  # cut short, spread over lines, or followed by more text
        with suppress(ValueError, IndexError):
            reported = parse_json(_PRICED_USAGE.findall(output)[-1])
    if not isinstance(reported, dict):
        return None
    try:
        return Usage(**dict(_Usage.model_validate(reported)))
    except ValidationError as error:
        invalid = {problem["loc"][0] for problem in error.errors()}
        valid = {name: value for name, value in reported.items() if name not in invalid}
        return Usage(**dict(_Usage.model_validate(valid)))


def _encode(request: Request) -> str:
    named = ("role", "task", "round", "question", "tier", "model", "effort")
    fields = {
        name: getattr(request, name) for name in (*named, "prompt", "schema", "resume", "items")
    }
    access = "write" if request.rights.edit else "read"
    return json.dumps({"protocol": 1, "access": access, **fields}) + "\n"


def agent_argv(command: str | None, cwd: Path) -> list[str]:
    if not command:
        raise UsageError("the command backend needs a program; give --agent-command CMD")
    try:
        program, *arguments = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"--agent-command cannot be split into words: {error}") from error
    # Made absolute, because it starts in another folder than the one that the user is in.
    path = cwd.absolute() / Path(program).expanduser() if "/" in program else program
    if not (found := which(path)):
        raise UsageError(f"the agent command {program!r} is not an executable file or on PATH")
    # Only an absolute path can be checked: another is looked for in the checkout.
    script = Path(arguments[0] if arguments and _INTERPRETER.fullmatch(Path(found).name) else "")
    if script.is_absolute() and not script.exists():
        raise UsageError(f"the agent command names the script {script}, which does not exist")
    return [os.path.abspath(found), *arguments]  # noqa: PTH100


def create(options: Options) -> CommandBackend:
    return CommandBackend(options)


def find_login(options: Options) -> str:
    return "whatever the agent command uses"
