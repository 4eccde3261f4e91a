"""The conversation about a plan, with a person at a terminal."""

import os
import select
from contextlib import suppress
from pathlib import Path

import click

from sdd.app.caller import PlanInQuestion, PlanReply
from sdd.cli.output import wants_json
from sdd.cli.streams import warn
from sdd.domain.errors import UsageError
from sdd.domain.text import count, one_line
from sdd.system.os_text import as_typed
from sdd.views.draft import DraftQuestion
from sdd.views.terminal.draft import draft_lines
from sdd.views.terminal.layout import heading

_YES, _NO, _EDIT = ("y", "yes", "ok"), ("n", "no", "q", "quit"), ("e", "edit")
_PASTE_GAP_SECONDS = 0.05


def is_attended() -> bool:
    """Not in a background job, which the terminal would stop at the first question."""
    with suppress(OSError):  # it is not this process's controlling terminal
        if os.tcgetpgrp(0) != os.getpgrp():
            return False
    return all(map(os.isatty, (0, 1, 2))) and not wants_json()


def discuss(plan: PlanInQuestion, needs_approval: bool) -> PlanReply:
    import readline  # noqa: F401  # gives `input` line editing

    draft = plan.summary()
    title = heading(f"{plan.output} has {count(len(draft.tasks), 'task')}.")
    click.echo("\n".join(("", title, *draft_lines(draft))))
    try:
        kept = _ask_questions(plan, draft.questions)
        if len(kept) == len(draft.questions):
            if (reply := _ask_for_agreement(plan, needs_approval)) != "revise":
                return reply
        else:
            more = _ask("\nAnything else to change? (Enter if not) ")
            if more.lower() not in ("", *_YES, *_NO):
                plan.add_feedback(more)
    except EOFError:
        click.echo()
        return "declined"
    for question in kept:
        plan.add_feedback(f"You asked: {question.text} I keep your answer. {question.answer}")
    return "revise"


def edit(path: Path) -> None:
    try:
        click.edit(filename=str(path))
    except click.ClickException as error:
        raise UsageError(error.message) from error


def _ask_questions(plan: PlanInQuestion, questions: list[DraftQuestion]) -> list[DraftQuestion]:
    """Returns those whose answer the user keeps."""
    kept = []
    for number, question in enumerate(questions, 1):
        click.echo("\n" + heading(f"Question {number} of {len(questions)}: {question.text}"))
        if question.answer:
            click.echo(f"The plan takes: {one_line(question.answer)}")
        if answer := _ask("Your answer (Enter keeps the plan's): "):
            plan.add_feedback(f"You asked: {question.text} My answer: {answer}")
        else:
            kept.append(question)
    return kept


def _ask_for_agreement(plan: PlanInQuestion, needs_approval: bool) -> PlanReply:
    """Enter alone agrees only where that starts no work."""
    choices, default = ("y/e(dit)/N", "n") if needs_approval else ("Y/e(dit)/n", "y")
    while True:
        said = _ask(f"\nSay what to change, or go on with this plan? [{choices}] ") or default
        if said.lower() in _NO:
            return "declined"
        try:
            if said.lower() in _EDIT:
                edit(plan.output)
                click.echo(f"{plan.output} has {count(len(plan.summary().tasks), 'task')}.")
            elif said.lower() in _YES:
                plan.summary()  # it may have been edited in another window
                return "agreed"
            else:
                plan.add_feedback(said)
                return "revise"
        except UsageError as error:
            warn(str(error))


def _ask(question: str) -> str:
    """The empty line is printed apart, as readline measures the prompt to redraw the line."""
    if question.startswith("\n"):
        click.echo()
    lines = [input(question.lstrip())]
    # The rest of a paste would otherwise answer the next questions, or reach the shell.
    while select.select([0], [], [], _PASTE_GAP_SECONDS)[0]:
        lines.append(input())
    return as_typed("\n".join(lines)).strip()
