"""`--detach`: hands a command's work to a process that outlives its caller.

That process validates and locks as any command does, and reports back only once the run is at
work. So whatever is refused is refused in the foreground, and no other process can come between.
"""

import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, cast

from sdd.app.caller import Caller
from sdd.config.flags import Flag
from sdd.domain.errors import Paused, SddError, UsageError
from sdd.views.run_result import RunResult

T = TypeVar("T")
Detach = Annotated[bool, Flag("Return at once; the work goes on, with a log file.")]
# With this process's encoding, so that the paths that it is handed name the same files.
_PROGRAM = (sys.executable, "-P", "-X", f"utf8={sys.flags.utf8_mode}", "-m", "sdd.cli.detached")


@dataclass(frozen=True)
class DetachedRun:
    state: str
    pid: int
    log: str
    run: RunResult
    """The run that is at work. In a queue, the first one."""

    @property
    def exit_code(self) -> int:
        return 0


@dataclass(frozen=True)
class Handover(Generic[T]):
    """What the new process reads from its stdin."""

    work: Callable[[Caller], T]
    settings: Mapping[str, Any]
    log: str


@dataclass(frozen=True)
class HandoverReply:
    warnings: list[str]
    ending: object
    """A `DetachedRun`; or, if the work ended before a run was at work, its result or error."""


def carry_out(
    caller: Caller, work: Callable[[Caller], T], detach: Detach = False
) -> DetachedRun | T:
    return caller.asking_for_trust(lambda: _hand_over(caller, work)) if detach else work(caller)


def _hand_over(caller: Caller, work: Callable[[Caller], T]) -> DetachedRun | T:
    """Returns what `work` does if there is nothing to leave going. `work` must be picklable."""
    if hasattr(caller.settings.get("backend"), "run"):
        raise UsageError(
            "a backend object lives in this process, so its run cannot be detached; name a "
            "backend, or use the async form of this call"
        )
    folder = caller.repository.common_dir / "sdd" / "logs"
    folder.mkdir(parents=True, exist_ok=True)
    descriptor, log = tempfile.mkstemp(".log", time.strftime("%Y%m%d-%H%M%S-"), folder)
    with open(descriptor, "wb") as output:  # noqa: PTH123
        handover = pickle.dumps(Handover(work, dict(caller.settings), log))
        said = subprocess.run(
            _PROGRAM, cwd=caller.cwd, input=handover, stdout=subprocess.PIPE, stderr=output
        ).stdout
    if not said:
        raise Paused(f"the detached process ended before the run was at work; see {log}")
    reply: HandoverReply = pickle.loads(said)
    for warning in reply.warnings:
        caller.warn(warning)
    if not isinstance(reply.ending, DetachedRun):
        Path(log).unlink()
    if isinstance(reply.ending, SddError):
        raise reply.ending
    return cast(DetachedRun | T, reply.ending)
