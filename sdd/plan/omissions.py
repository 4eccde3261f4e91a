"""Warnings about what looks like work and will not be run, so that no task is dropped silently."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from sdd.plan.document import Markdown
from sdd.plan.marks import BULLET, NUMBER, TASK_WORDS, Kind, Mark, ordinal
from sdd.plan.model import Problem
from sdd.plan.outline import Group, Outline
from sdd.plan.progress import CHECKBOX

_TASK_KINDS = (Kind.TASK, Kind.ITERATION, Kind.T_HEADING, Kind.TASK_LINE, Kind.EXTRA)
_NAMES_A_TASK = re.compile(
    rf"(?: *#+ | *(?:<details>)?<summary>).{{0,24}}?\b(?:{TASK_WORDS})"
    rf"(?:[ #-]{{0,2}}(?P<number>{NUMBER})| \S{{1,12}})?\** ?[:：—–] ?\S",
    re.IGNORECASE,
)
_BOXLESS = re.compile(rf" *{BULLET} +\W{{0,6}}(T\d{{3,8}}[a-z]?)\b")


def left_out(
    document: Markdown, outline: Outline, marks: list[Mark], groups: list[Group], free: list[bool]
) -> Iterator[Problem]:
    """Warns of text that looks like a task but will not run. `marks` includes those in code."""
    entries = outline.entries
    kind = entries[0].mark.kind
    numbers = {ordinal(entry.mark.label) for entry in entries}
    for mark in marks:
        hidden = mark.kind is kind and not document.prose[mark.row]
        if hidden and not mark.label.isalpha() and ordinal(mark.label) not in numbers:
            message = f"task {mark.label} stands in a code block or comment, so it is not run"
            yield Problem("warning", mark.row + 1, message)
    for row in _unparsed_rows(document, outline, free, numbers):
        message = "this looks like a task but is not read as one; write it like the others"
        yield Problem("warning", row + 1, message)
    yield from _empty_phases(groups)
    yield from _stray_items(document, outline, free)


def _unparsed_rows(
    document: Markdown, outline: Outline, free: list[bool], numbers: set[tuple[str, ...]]
) -> Iterator[int]:
    """The rows that name a task that was not parsed, except headings above parsed tasks."""
    starts = [entry.rows.start for entry in outline.entries]
    first = outline.entries[0].mark
    marks = {mark.row: mark for mark in document.marks}
    levels = {heading.row: heading.level for heading in document.headings}
    known = {number[:length] for number in numbers for length in range(1, len(number) + 1)}
    for row, line in enumerate(document.prose):
        number = None
        if first.kind is Kind.T_ITEM and (item := _BOXLESS.match(line)):
            number = ordinal(item[1])
        elif line and free[row] and levels.get(row) != 1:
            number = _task_named(line, marks.get(row), levels.get(row) == first.level)
        if number is not None and number not in known:
            end = document.section_end(row, levels[row]) if row in levels else row
            if bisect_left(starts, row) == bisect_left(starts, end):
                yield row


def _task_named(line: str, mark: Mark | None, beside_tasks: bool) -> tuple[str, ...] | None:
    """The number of the task that a line starts; empty for one without a number."""
    if mark and mark.kind in _TASK_KINDS:
        return ordinal(mark.label)[: 1 if mark.kind is Kind.EXTRA else None]
    if (named := _NAMES_A_TASK.match(line)) and (named["number"] or beside_tasks):
        return ordinal(named["number"] or "")
    return None


def _empty_phases(groups: list[Group]) -> Iterator[Problem]:
    """Warns of phases without tasks, if other phases have some."""
    phases = [group for group in groups if group.mark and group.mark.kind is Kind.PHASE]
    with_tasks = [phase for phase in phases if phase.members]
    levels = {phase.heading.level for phase in with_tasks}
    numbers = {phase.mark.label for phase in with_tasks if phase.mark}
    for phase in phases:
        if phase.mark and phase.mark.label not in numbers and phase.heading.level in levels:
            message = f'"{phase.heading.text}" holds no task, so it is not run'
            yield Problem("warning", phase.heading.row + 1, message)


def _stray_items(document: Markdown, outline: Outline, free: list[bool]) -> Iterator[Problem]:
    """Warns once for each gap between tasks that has unticked items."""
    start, end = outline.entries[0].rows.start, outline.entries[-1].rows.stop
    if outline.guessed:
        start, end = 0, len(free)
    warned = False
    for row in range(start, max(end, document.section_end(end - 1))):
        warned = warned and free[row]
        box = free[row] and not warned and CHECKBOX.match(document.prose[row])
        if box and box["box"] == "[ ]":
            warned = True
            yield Problem("warning", row + 1, "this item belongs to no task, so it is not run")
