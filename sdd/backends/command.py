"""Any program as the agent: one JSON request on stdin, one JSON reply on stdout's last line."""

import json
import os
import shlex
from pathlib import Path
from shutil import which
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from sdd.backends.base import BackendFailure, Emit, Options, Outcome, Request, Said, Turn
from sdd.domain.errors import UsageError
from sdd.domain.usage import Usage
from sdd.system import processes
from sdd.system.environment import agent_environment

_MAX_OUTPUT_BYTES = 8_000_000
_LOGINS = ("CLAUDE_CODE_OAUTH_TOKEN", "CODEX_ACCESS_TOKEN")
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Error(BaseModel):
    kind: Literal["rate_limit", "transient", "fatal"]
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
        self._argv, self._keep = _argv(options.agent_command), (*_LOGINS, *options.pass_env)

    async def run(self, request: Request, emit: Emit) -> Outcome:
        emit(Turn())
        done = await processes.run(
            self._argv,
            cwd=request.checkout,
            env=agent_environment(self._keep),
            stdin=_encode(request),
            keep_bytes=_MAX_OUTPUT_BYTES,
            stderr_apart=True,
        )
        chatter, _, last_line = done.output.rstrip().rpartition("\n")
        if said := f"{chatter[-64_000:]}\n{done.errors}".strip():
            emit(Said("runtime", said))
        try:
            reply = _Reply.model_validate_json(last_line)
        except ValidationError as error:
            printed = (done.errors.strip() or last_line)[-500:]
            fault = f"exited with code {done.code} and no valid reply ({error.errors()[0]['msg']})"
            raise BackendFailure("spoiled", f"the agent command {fault}: {printed}") from error

        if reply.usage or not reply.error:
            emit(Usage(**dict(reply.usage or _Usage())))
        if failure := reply.error:
            raise BackendFailure(failure.kind, failure.message, retry_after_s=failure.retry_after_s)
        if done.code:
            raise BackendFailure("spoiled", f"the agent command exited with code {done.code}")
        return Outcome(reply.result, reply.resume)


def _encode(request: Request) -> str:
    named = ("role", "task", "round", "question", "tier", "model", "effort")
    fields = {
        name: getattr(request, name) for name in (*named, "prompt", "schema", "resume", "items")
    }
    access = "write" if request.rights.edit else "read"
    return json.dumps({"protocol": 1, "access": access, **fields}) + "\n"


def _argv(command: str | None) -> list[str]:
    if not command:
        raise UsageError("the command backend needs a program; give --agent-command CMD")
    try:
        program, *arguments = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"--agent-command cannot be split into words: {error}") from error
    # Made absolute, because it starts in a worktree and the user wrote it for this folder.
    if not (found := which(Path(program).expanduser() if "~" in program else program)):
        raise UsageError(f"the agent command {program!r} is not an executable file or on PATH")
    return [os.path.abspath(found), *arguments]  # noqa: PTH100


def create(options: Options) -> CommandBackend:
    return CommandBackend(options)
