"""Progress on stderr: a live view on a terminal, plain lines anywhere else."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sdd.domain.facts import AttemptStarted
from sdd.domain.ledger import DETAIL
from sdd.domain.text import one_line
from sdd.effects.reporting import Progress
from sdd.store.journal import Entry
from sdd.store.run import LockedRun


def headlines(entry: Entry) -> list[str]:
    """An entry's ledger lines, without the times and costs that a terminal shows in its own way."""
    return [line for line in entry.lines if not line.startswith((DETAIL, "Totals: "))]


class PlainLines:
    def on_entry(self, entry: Entry) -> None:
        for line in headlines(entry):
            self.say(line)
        if isinstance(began := entry.fact, AttemptStarted):
            whose = f"task {began.tasks[0]}: " if began.tasks else ""
            round = f", round {began.round}" if began.round else ""
            self.say(f"  > {whose}{began.role} ({began.model}{round})")

    def doing(self, task: str | None, text: str) -> None:
        pass

    def say(self, text: str) -> None:
        try:
            print(time.strftime("%H:%M:%S"), one_line(text), file=sys.stderr, flush=True)
        except OSError:  # a closed pipe must neither stop the work nor change the exit code
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


@contextmanager
def progress(run: LockedRun) -> Iterator[Progress]:
    try:
        if sys.stderr.isatty():
            from sdd.views.terminal.live import LiveView

            with LiveView(run.state) as view:
                run.listeners.append(view.on_entry)
                yield view
        else:
            run.listeners.append((plain := PlainLines()).on_entry)
            yield plain
    finally:
        run.listeners.pop()
