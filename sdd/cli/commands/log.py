import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from sdd.cli.options import json_option, optional_plan_argument
from sdd.cli.records import find_record, follow
from sdd.cli.runs import current_repository
from sdd.cli.streams import stdout_is_closed
from sdd.domain.errors import UsageError
from sdd.store.run import Run
from sdd.views import log
from sdd.views.layout import heading

PARTS = ("prompt", "transcript", "result")


@click.command("log")
@optional_plan_argument
@click.option("--task", metavar="ID", help="Only what concerns this task.")
@click.option("--rulings", is_flag=True, help="Only the rulings.")
@click.option("--dispatches", "listing", is_flag=True, help="List the dispatches, with numbers.")
@click.option("--dispatch", "number", metavar="N", type=int, help="Show dispatch N in full.")
@click.option("--part", type=click.Choice(PARTS), help="Only this part of dispatch N.")
@click.option("--follow", "-f", "following", is_flag=True, help="Go on until the run stops.")
@json_option
def command(
    plan: Path | None,
    task: str | None,
    rulings: bool,
    listing: bool,
    number: int | None,
    part: str | None,
    following: bool,
    as_json: bool,
) -> None:
    """Read the ledger of PLAN's run; without PLAN, of the latest run.

    With --follow, --json prints one object a line, and --dispatch follows the transcript.
    """
    if rulings + listing + (number is not None) > 1:
        raise UsageError("give only one of --rulings, --dispatches and --dispatch")
    if part and number is None:
        raise UsageError("--part needs --dispatch N; `sdd log --dispatches` lists the numbers")
    if following and (listing or part in ("prompt", "result")):
        raise UsageError("--follow goes with the ledger or with one dispatch's transcript")
    run = find_record(current_repository(), plan)
    if task is not None:
        log.require_task(run, task)

    if number is not None and following:
        _follow_transcript(run, number, as_json)
    elif number is not None:
        _show_dispatch(log.Exchange(run, number), part, as_json)
    elif listing:
        listed = log.dispatches(run, task)
        as_object = {"dispatches": [asdict(row) for row in listed]}
        click.echo(json.dumps(as_object) if as_json else log.dispatch_table(listed))
    elif as_json and not following:
        lines = log.ledger_lines(run.entries, task, rulings)
        click.echo(json.dumps({"name": run.place.name, "lines": [asdict(x) for x in lines]}))
    else:
        shown = 0
        for now, _ in follow(run) if following else [(run, False)]:
            for line in log.ledger_lines(now.entries[shown:], task, rulings):
                text = line.styled() if sys.stdout.isatty() else line.text
                click.echo(json.dumps(asdict(line)) if as_json else text)
            shown = len(now.entries)
            if stdout_is_closed():
                return


def _show_dispatch(exchange: log.Exchange, part: str | None, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(exchange.as_json([part] if part else PARTS)))
    elif part:
        click.echo(exchange.as_text(part))
    else:
        click.echo(log.dispatch_table([exchange.summary]))
        for name in PARTS:
            click.echo(f"\n{heading(f'── {name} '.ljust(72, '─'))}\n{exchange.as_text(name)}")


def _follow_transcript(run: Run, number: int, as_json: bool) -> None:
    shown = 0
    for now, _ in follow(run):
        exchange = log.Exchange(now, number)
        for speech in (exchange.transcript or [])[shown:]:
            click.echo(json.dumps(asdict(speech)) if as_json else speech.styled())
            shown += 1
        if exchange.attempt.ended or stdout_is_closed():
            return
