"""Warnings about what looks like work and will not be run, so that no task is dropped silently."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from sdd.plan.completion import Completion
from sdd.plan.dialects.lists import numbered_under
from sdd.plan.dialects.numbered import work_headings
from sdd.plan.document import Markdown, indent
from sdd.plan.fields import LIST_ITEM
from sdd.plan.marks import BULLET, NUMBER, TASK_WORDS, Kind, Mark, heading_mark, ordinal
from sdd.plan.model import Problem
from sdd.plan.outline import Group, Outline, rival_series
from sdd.plan.progress import CHECKBOX, TICKED
from sdd.plan.topics import NOT_WORK, Topic, is_an_order, topic_of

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
    yield from _rivals(document, outline, free)
    yield from _unnumbered(document, outline, free)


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
    """Warns of unticked items outside the tasks, once for each section or gap between tasks."""
    entries = outline.entries
    among_tasks = range(entries[0].rows.start, document.section_end(entries[-1].rows.stop - 1))
    completion = Completion(document, entries, free)
    owned = {row for at in range(len(entries)) for row in completion.rows_elsewhere(at)}
    quiet = (Topic.CRITERIA, Topic.PROCESS) if outline.guessed else NOT_WORK
    warned_until = 0
    for row, line in enumerate(document.prose):
        if not free[row]:
            warned_until = 0
        elif row >= warned_until and row not in owned and (box := CHECKBOX.match(line)):
            if outline.guessed or row not in among_tasks:
                is_work = document.topic(row) not in quiet and not _lists_tasks(outline, line)
            else:
                is_work = True
            if is_work and box["box"] not in TICKED and outline.dialect != "GSD":
                warned_until = document.section_end(row)
                yield Problem("warning", row + 1, "this item belongs to no task, so it is not run")


def _lists_tasks(outline: Outline, line: str) -> bool:
    """Whether a checkbox is an entry of a table of contents. `_unparsed_rows` sees to those."""
    mark = heading_mark(0, 0, CHECKBOX.sub("", line, count=1).strip())
    return mark is not None and mark.kind is outline.entries[0].mark.kind is Kind.TASK


def _rivals(document: Markdown, outline: Outline, free: list[bool]) -> Iterator[Problem]:
    """Warns once for each other series of headings or items that might have been the tasks."""
    entries = outline.entries
    if _is_explicit(outline) or outline.dialect == "ExecPlan":  # its prose tells the same work
        return
    holds_tasks = {h.row for entry in entries for h in document.above(entry.rows.start)}
    used = holds_tasks.union(*(entry.note_rows for entry in entries))
    topics = (Topic.TASKS, Topic.WORK, Topic.NEXT) if outline.guessed else (Topic.TASKS,)
    series = defaultdict(list)
    for mark in (*work_headings(document), *numbered_under(document, *topics)):
        series[tuple(h for h in document.above(mark.row) if h.row != mark.row)].append(mark.row)
    for rows in series.values():
        unread = [row for row in rows if free[row] and row not in used]
        are_chapters = any(free[row] and row in holds_tasks for row in rows)
        if unread and (outline.guessed or not are_chapters):
            yield rival_series(unread[0], entries[0].rows.start)


def _is_explicit(outline: Outline) -> bool:
    return not outline.guessed and outline.entries[0].mark.kind not in (Kind.PHASE, Kind.STEP)


def _unnumbered(document: Markdown, outline: Outline, free: list[bool]) -> Iterator[Problem]:
    """Warns of a heading or a bullet that stands in a row with the tasks, and is none."""
    if _is_explicit(outline):
        return
    starts = {entry.rows.start for entry in outline.entries}
    first = min(starts)
    parents = {document.parents[h] for h in document.headings if h.row in starts}
    holds_tasks = {h.row for row in starts for h in document.above(row)}
    for heading in document.headings:
        parent = document.parents[heading]
        if parent in parents and free[heading.row] and heading.row not in holds_tasks:
            in_own_section = parent is not None and parent != document.title
            is_unknown = topic_of(heading.text) is Topic.OTHER and heading.row > first
            if is_unknown and (is_an_order(heading.text) or (in_own_section and outline.guessed)):
                message = f'"{heading.text}" has no number, so it is context and is not run'
                yield Problem("warning", heading.row + 1, message)
    for entry in outline.entries if outline.entries[0].mark.kind is Kind.ITEM else ():
        for row in (entry.rows.start - 1, entry.rows.stop):
            line = document.prose[row] if 0 <= row < len(free) and free[row] else ""
            if LIST_ITEM.match(line) and indent(line) == entry.mark.level:
                message = "this item has no checkbox, so it is context and is not run"
                yield Problem("warning", row + 1, message)
