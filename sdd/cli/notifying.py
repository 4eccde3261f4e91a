"""Decides whether the way in which a command ends is news, and words it."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from sdd.domain.errors import Paused
from sdd.domain.text import count, one_line, printable
from sdd.effects.config import Config
from sdd.effects.notify import Event, Message, send
from sdd.effects.repository import Repository
from sdd.store.run import Run
from sdd.system.environment import redact
from sdd.views import closing, costs

_HEADLINES = {
    "accepted": "accepted",
    "failed": "not accepted",
    "paused": "paused",
    "error": "stopped by an error",
}


@contextmanager
def notifying(run: Run, repository: Repository, config: Config) -> Iterator[None]:
    """An ending or a pause that was there before is not news, and neither is Ctrl-C."""
    entries, endings = len(run.entries), run.state.endings
    try:
        yield
    except Exception as ending:  # the exit code travels as one, too
        event: Event | None = None
        if run.state.endings > endings and (finished := run.state.finished):
            event, reasons = ("accepted" if finished.accepted else "failed"), finished.open
            detail = "\n".join(f"Open: {finding.in_short}" for finding in reasons[:5])
        elif isinstance(ending, Paused):
            event, detail = ("paused" if len(run.entries) > entries else None), str(ending)
        elif not isinstance(ending, click.exceptions.Exit | click.Abort):
            event, detail = "error", str(ending) or type(ending).__name__
        if event and (config.notify or config.notify_command):
            for problem in send(_message(run, repository, event, detail), config, repository.root):
                click.echo(f"sdd: {printable(problem)}", err=True)
        raise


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
