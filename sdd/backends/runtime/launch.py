"""Starts a vendor's program with the environment and lifetime that sdd chooses.

Both SDKs spawn their program themselves, in sdd's process group and with all of sdd's
environment. So each is given a wrapper script that changes both and then execs the program.
"""

import asyncio
import os
import shlex
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from io import FileIO
from pathlib import Path

from sdd.system import clock, supervisor
from sdd.system.processes import supervisor_argv, with_child_mark
from sdd.system.sandbox.policy import TEMP_PARENT

_POLL_SECONDS = 0.01


class Launch:
    """The scripts and processes of one dispatch."""

    def __init__(self, folder: Path, env: Mapping[str, str], cleanup: ExitStack) -> None:
        self._folder, self._cleanup = folder, cleanup
        self._lifeline_path, self._lifeline = self.fifo("lifeline")
        self.env = with_child_mark(env)
        """Passed to the SDK, which merges it over sdd's environment."""
        scratch = tempfile.TemporaryDirectory(
            prefix="sdd-", dir=TEMP_PARENT, ignore_cleanup_errors=True
        )
        self.scratch = Path(cleanup.enter_context(scratch)).resolve()
        """A temporary folder that the agent's commands may write."""

    def fifo(self, name: str) -> tuple[Path, FileIO]:
        """A named pipe, and the end that sdd writes to."""
        path = self._folder / name
        os.mkfifo(path)
        return path, self._cleanup.enter_context(FileIO(path, "r+"))

    def script(self, name: str, body: str) -> Path:
        path = self._folder / name
        path.write_bytes(os.fsencode(f"#!/bin/sh\n{body}\n"))
        path.chmod(0o700)
        return path

    def program(self, path: Path) -> Path:
        """Writes a wrapper for the program at `path`, which sees only `env` and exits with sdd."""
        guarded = [*supervisor_argv(str(self._lifeline_path)), str(path)]
        return self.script("start", exec_without(os.environ.keys() - self.env.keys(), guarded))

    async def end(self) -> None:
        """Stops the program and whatever it started."""
        if self._lifeline.closed:
            return
        self._lifeline.close()
        # Opening a pipe that has no reader fails, which tells that the supervisor is done.
        with suppress(OSError):
            async with clock.timeout(supervisor.SECONDS_TO_END):
                while True:
                    os.close(os.open(self._lifeline_path, os.O_WRONLY | os.O_NONBLOCK))
                    await asyncio.sleep(_POLL_SECONDS)


@asynccontextmanager
async def launching(state: Path, env: Mapping[str, str]) -> AsyncIterator[Launch]:
    """Yields a Launch. Its scripts go in `state`, since agents can write to the temp folder."""
    state.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="launch-", dir=state))
        launch = Launch(Path(folder).absolute(), env, cleanup)
        try:
            yield launch
        finally:
            await launch.end()


def exec_without(variables: Iterable[str], argv: Sequence[str]) -> str:
    """Shell code that unsets `variables` and execs `argv` with the script's own arguments."""
    unset = "".join(f"unset {name}\n" for name in sorted(variables) if name.isidentifier())
    return f'{unset}exec {shlex.join(argv)} "$@"'
