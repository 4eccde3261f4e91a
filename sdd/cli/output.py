"""Prints a command's result on stdout, and sets the exit code."""

import json
import sys
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from sdd.app.caller import Caller
    from sdd.app.detach import DetachedRun
    from sdd.app.session.lifecycle import RunOutcome
    from sdd.app.steering.messages import MessageResult
    from sdd.views.queue import QueueResult


_STATE_OF_EXIT_CODE = {3: "paused", 130: "interrupted"}
_has_printed_json = False


def print_json(result: object) -> None:
    """`result` is made of dataclasses, whose fields are the keys."""
    global _has_printed_json
    _has_printed_json = True
    click.echo(json.dumps(result, default=vars))


def wants_json() -> bool:
    """Not from click, which may have refused the arguments."""
    return "--json" in takewhile(lambda argument: argument != "--", sys.argv[1:])


def print_failure(message: str, exit_code: int) -> None:
    """With `--json`, a command that has printed no result prints this instead."""
    if wants_json() and not _has_printed_json:
        print_json({"state": _STATE_OF_EXIT_CODE.get(exit_code, "error"), "message": message})


def print_receipt(result: "MessageResult", as_json: bool) -> None:
    from sdd.domain.text import one_line

    if as_json:
        print_json(result)
        return
    click.echo(one_line(result.detail))
    if result.recorded:
        later = f"It takes effect at the next `sdd {result.workflow}`."
        click.echo("The run is live." if result.live else later)


def print_path(path: Path) -> None:
    click.echo(bytes(path))  # a script needs the path's own bytes, in any locale


def exit_or_leave_going(
    caller: "Caller",
    ending: "RunOutcome | QueueResult | DetachedRun | MessageResult",
    as_json: bool,
    is_queue: bool = False,
) -> NoReturn:
    from sdd.app.detach import DetachedRun
    from sdd.views.terminal.detached import as_text

    if not isinstance(ending, DetachedRun):
        exit_with(ending, as_json)
    if as_json:
        print_json(ending)
    else:
        on_temporal = ending.run.workflow == "run" and caller.config().engine == "temporal"
        click.echo(as_text(ending.run, ending.pid, ending.log, is_queue, on_temporal))
    raise click.exceptions.Exit(ending.exit_code)


def exit_with(outcome: "RunOutcome | QueueResult | MessageResult", as_json: bool) -> NoReturn:
    from sdd.app.steering.messages import MessageResult
    from sdd.domain.errors import Paused
    from sdd.views.queue import QueueResult
    from sdd.views.terminal.closing import closing_message
    from sdd.views.terminal.queue import queue_message

    if isinstance(outcome, MessageResult):
        print_receipt(outcome, as_json)
        raise click.exceptions.Exit
    if isinstance(outcome, QueueResult):
        print_json(outcome) if as_json else click.echo(queue_message(outcome))
        raise click.exceptions.Exit(outcome.exit_code)
    if outcome.pause and not isinstance(outcome.pause, Paused):  # the run may not have paused
        raise outcome.pause
    if as_json:
        print_json(outcome.result())
    else:
        click.echo(closing_message(outcome.summary()))
    finished = outcome.run.state.finished
    raise outcome.pause or click.exceptions.Exit(0 if finished and finished.accepted else 1)
