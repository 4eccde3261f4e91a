"""Warnings about a plan that can be run, but perhaps not as its author meant."""

import re
from collections.abc import Iterator

from sdd.plan.document import Document
from sdd.plan.fields import CODE_SPAN
from sdd.plan.marks import Kind, Mark, ordinal
from sdd.plan.model import Plan, Problem, Task
from sdd.plan.outline import Group, Outline
from sdd.plan.progress import CHECKBOX

_PLACEHOLDER = re.compile(
    r"\b(?:TBD|TBC|NEEDS CLARIFICATION)\b|(?:^|[:(\[-] ?|\* )(?:TODO|FIXME)(?:$|[:)\]])|\?\?\?"
    r"|\b[Tt]o be (?:determined|decided)\b"
)
_HINT = re.compile(r"TB[DC]|NEEDS|TODO|FIXME|\?\?\?|o be de")


def lint(document: Document, outline: Outline, plan: Plan) -> Iterator[Problem]:
    first_use: dict[str, Task] = {}
    for task, entry in zip(plan.tasks, outline.entries, strict=True):
        first = first_use.setdefault(task.label.casefold(), task)
        if first is not task:
            repeat = f"task {task.label} repeats the id on line {first.line}"
            yield Problem("warning", task.line, f"{repeat}; it runs as {task.id}")
        if task.done:
            continue
        is_heading = document.lines[entry.rows.start].lstrip().startswith("#")
        if len(entry.rows) == 1 and (is_heading or not task.title):
            yield Problem("warning", task.line, f"task {task.id} is empty; say what it is to do")
        yield from _placeholders(document, task, entry.rows)
    if not plan.checks:
        message = 'no checks declared; list commands under "## Validation Commands", or use --check'
        yield Problem("warning", None, message)


def _placeholders(document: Document, task: Task, rows: range) -> Iterator[Problem]:
    if not _HINT.search(task.text):
        return
    for row in rows:
        if match := _PLACEHOLDER.search(CODE_SPAN.sub("code", document.prose[row])):
            word = match[0].strip(" :()[]*-")
            yield Problem("warning", row + 1, f"task {task.id} has a placeholder: {word}")


def left_out(
    document: Document, outline: Outline, marks: list[Mark], groups: list[Group], free: list[bool]
) -> Iterator[Problem]:
    """Work that looks like a task and will not be run. `marks` includes the hidden ones."""
    entries = outline.entries
    kind = entries[0].mark.kind
    numbers = {ordinal(entry.mark.label) for entry in entries}
    for mark in marks:
        hidden = mark.kind is kind and not document.prose[mark.row]
        if hidden and not mark.label.isalpha() and ordinal(mark.label) not in numbers:
            message = f"task {mark.label} stands in a code block or comment, so it is not run"
            yield Problem("warning", mark.row + 1, message)
    yield from _idle_phases(groups)
    yield from _stray_items(document, outline, free)


def _idle_phases(groups: list[Group]) -> Iterator[Problem]:
    """Phases without tasks, beside phases that have some."""
    phases = [group for group in groups if group.mark and group.mark.kind is Kind.PHASE]
    busy = [phase for phase in phases if phase.members]
    levels = {phase.heading.level for phase in busy}
    numbers = {phase.mark.label for phase in busy if phase.mark}
    for phase in phases:
        if phase.mark and phase.mark.label not in numbers and phase.heading.level in levels:
            message = f'"{phase.heading.text}" holds no task, so it is not run'
            yield Problem("warning", phase.heading.row + 1, message)


def _stray_items(document: Document, outline: Outline, free: list[bool]) -> Iterator[Problem]:
    """One warning for each stretch among the tasks that has unticked items."""
    start, end = outline.entries[0].rows.start, outline.entries[-1].rows.stop
    warned = False
    for row in range(start, max(end, document.section_end(end - 1))):
        warned = warned and free[row]
        box = free[row] and not warned and CHECKBOX.match(document.prose[row])
        if box and box["box"] == "[ ]":
            warned = True
            yield Problem("warning", row + 1, "this item belongs to no task, so it is not run")
