import json
import sys
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import click

from sdd.app.inspect.log import LogRequest
from sdd.app.records.find import follow
from sdd.cli.options import command_with, json_option, optional_plan_argument
from sdd.cli.output import print_json
from sdd.cli.streams import stdout_is_closed, warn
from sdd.cli.terminal import Terminal
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.store.run import Run
from sdd.views import log
from sdd.views.terminal.layout import heading
from sdd.views.terminal.log import dispatch_part, dispatch_table, ledger_line, transcript_entry

PARTS = ("prompt", "transcript", "result")


@command_with("log", LogRequest)
@optional_plan_argument
@click.option("--part", type=click.Choice(PARTS), help="Only this part of dispatch N.")
@click.option("--follow", "-f", "following", is_flag=True, help="Go on until the run stops.")
@json_option
def command(part: str | None, following: bool, as_json: bool, **options: Any) -> None:
    """Read the ledger of PLAN's run; without PLAN, of the latest run.

    With --follow, --json prints one object a line, and --dispatch follows the transcript.
    """
    asked = LogRequest(**options)
    task, rulings, listing, number = asked.task, asked.rulings, asked.dispatches, asked.dispatch
    if part and number is None:
        raise UsageError("--part needs --dispatch N; `sdd log --dispatches` lists the numbers")
    if following and (listing or part in ("prompt", "result")):
        raise UsageError("--follow goes with the ledger or with one dispatch's transcript")
    run = asked.find_run(Terminal())

    if number is not None and following:
        _follow_transcript(run, number, as_json)
    elif number is not None:
        _show_dispatch(log.DispatchDetail(run, number), part, as_json)
    elif listing:
        listed = log.dispatches(run, task)
        print_json(log.DispatchList(listed)) if as_json else click.echo(dispatch_table(listed))
    elif as_json and not following:
        print_json(log.LedgerLines.of(run, task, rulings))
    else:
        shown = 0
        for now, _ in follow(run, warn) if following else [(run, False)]:
            for text in _ledger(now, task, rulings, shown, as_json):
                click.echo(text)
            shown = len(now.entries)
            if stdout_is_closed():
                return


def _ledger(run: Run, task: str | None, rulings: bool, first: int, as_json: bool) -> Iterable[str]:
    lines = log.ledger_lines(run, task, rulings, first)
    if as_json:
        return (json.dumps(asdict(line)) for line in lines)
    if sys.stdout.isatty():
        return (ledger_line(line) for line in lines)
    if task or rulings:
        return (line.text for line in lines)
    return (one_line(line) for entry in run.entries[first:] for line in entry.in_file)


def _show_dispatch(detail: log.DispatchDetail, part: str | None, as_json: bool) -> None:
    if as_json:
        print_json(detail.as_json([part] if part else PARTS))
    elif part:
        click.echo(dispatch_part(detail, part))
    else:
        click.echo(dispatch_table([detail.summary]))
        for name in PARTS:
            click.echo(f"\n{heading(f'── {name} '.ljust(72, '─'))}\n{dispatch_part(detail, name)}")


def _follow_transcript(run: Run, number: int, as_json: bool) -> None:
    shown = 0
    for now, _ in follow(run, warn):
        detail = log.DispatchDetail(now, number)
        for entry in (detail.transcript or [])[shown:]:
            click.echo(json.dumps(asdict(entry)) if as_json else transcript_entry(entry))
            shown += 1
        if detail.attempt.ended or stdout_is_closed():
            return
