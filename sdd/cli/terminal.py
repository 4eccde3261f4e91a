"""The person at the terminal: warnings and progress on stderr, questions on stdin, signals."""

import asyncio
import os
import signal
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sdd.app.caller import Caller, PlanInQuestion, PlanReply
from sdd.cli.streams import warn

if TYPE_CHECKING:
    from sdd.effects.reporting import Progress
    from sdd.store.run import LockedRun


class Terminal(Caller):
    settings_origin = "the command line"

    def __init__(self, **settings: Any) -> None:
        super().__init__(Path(), settings)

    def cancel_on_interrupt(self, task: "asyncio.Task[Any]") -> None:
        """asyncio itself handles Ctrl-C."""
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                task.get_loop().add_signal_handler(number, task.cancel)

    def watch(self, run: "LockedRun") -> None:
        """Ledger lines are shown only with the progress."""

    def warn(self, text: str) -> None:
        warn(text)

    def progress(self, run: "LockedRun") -> "AbstractContextManager[Progress]":
        from sdd.views.terminal.progress import progress

        return progress(run)

    def discusses_plan(self, plan: PlanInQuestion, needs_approval: bool) -> PlanReply:
        from sdd.cli.conversation import discuss, edit, is_attended

        if is_attended():
            return discuss(plan, needs_approval)
        if not needs_approval:
            return "none"
        question = f"Read {plan.output}, and edit it if you like. Go on? [y/e(dit)/N] "
        while (reply := _ask(question)) in ("e", "edit"):
            edit(plan.output)
        return "approved" if reply in ("y", "yes") else "declined"

    def trusts(self, description: str) -> bool:
        """Only a person is asked: piped text may be a task, or meant for another question."""
        if not (os.isatty(0) and os.isatty(2)):
            return False
        self.warn(description)
        return _ask("Trust these settings? [y/N] ") in ("y", "yes")

    def approves_commands(self) -> bool:
        return _ask("Run them? [y/N] ") in ("y", "yes")

    def approves_discard(self, what_is_lost: str) -> bool:
        return _ask(f"This deletes {what_is_lost}. Discard? [y/N] ") in ("y", "yes", "discard")


def _ask(question: str) -> str:
    click.echo(question, err=True, nl=False)
    reply = sys.stdin.readline()
    if not (reply and sys.stdin.isatty()):  # then nothing has ended the line
        click.echo(err=True)
    return reply.strip().lower()
