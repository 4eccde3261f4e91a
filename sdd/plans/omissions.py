"""Warnings about what looks like work and will not be run, so that no task is dropped silently."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from sdd.plans.completion import Completion
from sdd.plans.document import Heading, Markdown
from sdd.plans.fields import LIST_ITEM
from sdd.plans.guess import NUMBERED_HEADING
from sdd.plans.marks import BULLET, NUMBER, TASK_WORDS, Kind, Mark, heading_mark, ordinal
from sdd.plans.model import Problem
from sdd.plans.outline import Group, Outline, rival_series
from sdd.plans.progress import CHECKBOX, TICKED
from sdd.plans.topics import NOT_WORK, WORK, Topic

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
    if outline.guessed:
        yield from (
            rival_series(row, entries[0].rows.start) for row in _rivals(document, outline, free)
        )


def _rivals(document: Markdown, outline: Outline, free: list[bool]) -> Iterator[int]:
    """The first row of each other series of headings or items that a guess might have taken."""
    entries = outline.entries
    used = {heading for entry in entries for heading in document.above(entry.rows.start)}
    homes = {_home(document, entry.rows.start) for entry in entries}
    notes = {row for entry in entries for row in entry.note_rows}
    headings, warned = document.heading_at, set()
    for row, line in enumerate(document.prose):
        if not line or not free[row] or row in notes or headings.get(row) in used:
            continue
        home = _home(document, row)
        if heading := headings.get(row):
            mark = heading_mark(row, 0, heading.text)
            is_of_same_kind = mark and mark.kind is entries[0].mark.kind
            is_alike = is_of_same_kind or NUMBERED_HEADING.match(heading.text)
            is_beside = home in homes and home[0] not in (None, document.title)
            is_rival = (is_alike or is_beside) and document.topic(row) not in NOT_WORK
        else:
            is_plain_item = LIST_ITEM.match(line) and line[0] != " " and not CHECKBOX.match(line)
            is_work = home[0] not in used and any(t in WORK for t in document.topics(row)[:1])
            is_rival = bool(is_plain_item) and (is_work or home in homes)
        if is_rival and home not in warned and document.topic(row) is not Topic.PROGRESS:
            warned.add(home)
            yield row


def _home(document: Markdown, row: int) -> tuple[Heading | None, bool]:
    """What the members of one series share: the heading above, and whether they are headings."""
    above, is_heading = document.above(row), row in document.heading_at
    return next(iter(above[1:] if is_heading else above), None), is_heading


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
    owned |= {row for entry in entries for row in entry.note_rows}
    quiet = (Topic.CRITERIA, Topic.PROCESS) if outline.dialect == "checklist" else NOT_WORK
    names, warned_until = {_name(entry.mark) for entry in entries}, 0
    for row, line in enumerate(document.prose):
        if not free[row]:
            warned_until = 0
        elif row >= warned_until and row not in owned and (box := CHECKBOX.match(line)):
            if outline.guessed or row not in among_tasks:
                is_work = not (document.topic(row) in quiet or _lists_tasks(outline, names, line))
            else:
                is_work = True
            if is_work and box["box"] not in TICKED and outline.dialect != "GSD":
                warned_until = document.section_end(row)
                yield Problem("warning", row + 1, "this item belongs to no task, so it is not run")


def _lists_tasks(outline: Outline, names: set[str], line: str) -> bool:
    """Whether a checkbox is an entry of a table of contents. `_unparsed_rows` sees to those."""
    mark = heading_mark(0, 0, CHECKBOX.sub("", line, count=1).strip())
    if mark is None or mark.kind is not outline.entries[0].mark.kind:
        return False
    is_named = mark.kind in (Kind.PHASE, Kind.STEP) and _name(mark) in names
    return is_named or mark.kind is Kind.TASK


def _name(mark: Mark) -> str:
    return f"{mark.label} {mark.title.partition(' ')[0]}".casefold()
