"""Decides whether the way in which a command ends is news, and words it."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from sdd.cli.terminal import warn
from sdd.domain.errors import Paused
from sdd.domain.text import count, one_line, printable
from sdd.effects.config import Config
from sdd.effects.notify import Event, Message, send
from sdd.effects.repository import Repository
from sdd.store.run import OpenRun, Run
from sdd.system.environment import redact
from sdd.views import closing, costs

_HEADLINES = {
    "accepted": "accepted",
    "failed": "not accepted",
    "paused": "paused",
    "error": "stopped by an error",
}


@contextmanager
def notifying(run: OpenRun, repository: Repository, config: Config) -> Iterator[None]:
    try:
        yield
    except Exception as ending:  # the exit code travels as one, too; Ctrl-C does not
        if (config.notify or config.notify_command) and (news := _news(run, ending)):
            for problem in send(_message(run, repository, *news), config, repository.root):
                warn(problem)
        raise


def _news(run: OpenRun, ending: Exception) -> tuple[Event, str] | None:
    """An ending or a pause that was there before this command is not news."""
    added, finished = run.entries[run.inherited :], run.state.finished
    if finished and any(entry.fact is finished for entry in added):
        still_open = "\n".join(f"Open: {finding.in_short}" for finding in finished.open[:5])
        return "accepted" if finished.accepted else "failed", still_open
    if isinstance(ending, Paused):
        return ("paused", str(ending)) if added else None
    if isinstance(ending, click.exceptions.Exit | click.Abort):
        return None
    return "error", str(ending) or type(ending).__name__


def _message(run: Run, repository: Repository, event: Event, detail: str) -> Message:
    state = run.state
    title = (
        f"sdd: {one_line(state.started.source, 80)} {_HEADLINES[event]} ({repository.root.name})"
    )
    figures = [f"{closing.tasks_done(state)} tasks done"] * bool(state.outline.cards)
    figures += [count(len(state.rulings), "ruling"), f"{costs.spend(state)} spent"]
    lines = (redact(detail)[:1500], f"{', '.join(figures)}.", f"See: sdd status {run.place.name}")
    return Message(
        event, run.place.name, one_line(title), printable("\n".join(filter(None, lines)))
    )
