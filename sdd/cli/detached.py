"""The process that `--detach` leaves going. See `sdd.app.detach`, which starts it."""

import asyncio
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import click

from sdd.app.detach import DetachedRun, Handover, HandoverReply
from sdd.app.errors import explaining_os_errors, pausing_on_bugs
from sdd.app.session.lifecycle import RunOutcome
from sdd.cli.main import main
from sdd.cli.output import exit_with
from sdd.cli.terminal import Terminal
from sdd.domain.errors import SddError
from sdd.effects.reporting import Progress
from sdd.store.run import LockedRun, Run
from sdd.views.summary import result_of


class _Foreground:
    """The command that started this process. It waits for one reply."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe = pipe
        self.warnings: list[str] = []

    @property
    def is_waiting(self) -> bool:
        return not self._pipe.closed

    def reply(self, ending: object) -> bool:
        """False if it was interrupted."""
        try:
            with self._pipe:
                self._pipe.write(pickle.dumps(HandoverReply(self.warnings, ending)))
        except BrokenPipeError:
            return False
        return True


class _Background(Terminal):
    def __init__(self, handover: Handover[Any], foreground: _Foreground) -> None:
        super().__init__(**handover.settings)
        self._log, self._foreground = handover.log, foreground
        self._shown: Run | None = None

    def warn(self, text: str) -> None:
        super().warn(text)
        self._foreground.warnings.append(text)

    @contextmanager
    def progress(self, run: LockedRun) -> Iterator[Progress]:
        self._shown = run
        with super().progress(run) as progress:
            yield progress

    def cancel_on_interrupt(self, task: "asyncio.Task[Any]") -> None:
        """With a run on show, `task` is its flow: all that can be refused at once has passed."""
        super().cancel_on_interrupt(task)
        if self._shown and self._foreground.is_waiting:
            detached = DetachedRun("detached", os.getpid(), self._log, result_of(self._shown))
            if not self._foreground.reply(detached):
                task.get_loop().call_soon(task.cancel)  # nobody would know that it goes on


@click.command()
def _command() -> None:
    handover: Handover[Any] = pickle.load(sys.stdin.buffer)
    foreground = _Foreground(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    try:
        with explaining_os_errors(), pausing_on_bugs():
            ending = handover.work(_Background(handover, foreground))
    except SddError as error:
        if foreground.is_waiting:
            foreground.reply(error)
        raise
    if isinstance(ending, RunOutcome):  # a locked run holds open files
        ending = replace(ending, run=Run(ending.run.paths))
    if foreground.is_waiting:
        foreground.reply(ending)
    exit_with(ending, as_json=False)


if __name__ == "__main__":
    if os.fork():  # so that a program that goes on has no child to wait for
        os._exit(0)
    os.setsid()
    main(_command)
