"""Prints a command's result on stdout, and sets the exit code."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from sdd.app.messages import MessageResult
    from sdd.app.session import RunOutcome


def print_json(result: object) -> None:
    """`result` is made of dataclasses, whose fields are the keys."""
    click.echo(json.dumps(result, default=vars))


def print_receipt(result: "MessageResult", as_json: bool) -> None:
    from sdd.domain.text import one_line

    if as_json:
        print_json(result)
        return
    click.echo(one_line(result.detail))
    if result.recorded:
        click.echo("The run is live." if result.live else "It takes effect at the next `sdd run`.")


def print_path(path: Path) -> None:
    click.echo(bytes(path))  # a script needs the path's own bytes, in any locale


def exit_with(outcome: "RunOutcome", as_json: bool) -> NoReturn:
    from sdd.domain.errors import Paused
    from sdd.views import closing

    if outcome.pause and not isinstance(outcome.pause, Paused):  # the run may not have paused
        raise outcome.pause
    if as_json:
        print_json(outcome.result())
    else:
        click.echo(closing.paused(outcome.run) if outcome.pause else closing.finished(outcome.run))
    finished = outcome.run.state.finished
    raise outcome.pause or click.exceptions.Exit(0 if finished and finished.accepted else 1)
