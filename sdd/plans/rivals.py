"""Warnings for a plan that does not call its tasks tasks: what else might have been meant."""

from collections import defaultdict
from collections.abc import Iterator

from sdd.plans.dialects.lists import numbered_under
from sdd.plans.dialects.numbered import find_series, work_headings
from sdd.plans.document import Markdown, indent
from sdd.plans.fields import LIST_ITEM
from sdd.plans.marks import Kind, heading_mark
from sdd.plans.model import Problem
from sdd.plans.outline import Outline, rival_series, size
from sdd.plans.progress import CHECKBOX, TICKED
from sdd.plans.topics import Topic, is_an_order, topic_of


def rivals(document: Markdown, outline: Outline, free: list[bool]) -> Iterator[Problem]:
    is_explicit = not outline.guessed and outline.entries[0].mark.kind not in (
        Kind.PHASE,
        Kind.STEP,
    )
    if is_explicit or outline.dialect == "ExecPlan":  # whose prose tells the same work again
        return
    used = {h.row for entry in outline.entries for h in document.above(entry.rows.start)}
    used |= {row for entry in outline.entries for row in entry.note_rows}
    unread = [is_free and row not in used for row, is_free in enumerate(free)]
    series = list(_other_series(document, outline, free, unread))
    yield from series
    yield from _unnumbered_headings(document, outline, unread)
    yield from _plain_bullets(document, outline, free)
    if outline.guessed and not series:
        yield from _work_in_prose(document, outline, unread)


def _other_series(
    document: Markdown, outline: Outline, free: list[bool], unread: list[bool]
) -> Iterator[Problem]:
    """Warns once for each other series of headings or items."""
    marks = [*work_headings(document), *numbered_under(document, Topic.TASKS)]
    if outline.guessed:
        marks += numbered_under(document, Topic.WORK, Topic.NEXT)
        marks += (
            mark
            for series in find_series(document)
            if len(series.marks) > 1 and series.parent not in (None, document.title)
            for mark in series.marks
        )
    by_parent = defaultdict(list)
    for row in sorted({*(mark.row for mark in marks), *_ticked_tasks(document)}):
        by_parent[tuple(h for h in document.above(row) if h.row != row)].append(row)
    for rows in by_parent.values():
        left = [row for row in rows if unread[row]]
        are_chapters = any(free[row] and not unread[row] for row in rows)
        if left and (outline.guessed or not are_chapters):
            yield rival_series(left[0], outline.entries[0].rows.start)


def _ticked_tasks(document: Markdown) -> Iterator[int]:
    """Ticks under `To-dos` that name no task: the work may be done, and would run again."""
    for heading in document.headings:
        if topic_of(heading.text) is Topic.TASKS:
            for row in range(heading.row, document.section_end(heading.row)):
                box = CHECKBOX.match(line := document.prose[row])
                if (
                    box
                    and box["box"] in TICKED
                    and not heading_mark(row, 0, line[box.end() :].strip())
                ):
                    yield row


def _unnumbered_headings(
    document: Markdown, outline: Outline, unread: list[bool]
) -> Iterator[Problem]:
    """Warns of a heading that stands in a row with the tasks, and is none."""
    starts, first = {entry.rows.start for entry in outline.entries}, outline.entries[0].rows.start
    parents = {document.parents[h] for h in document.headings if h.row in starts}
    for heading in document.headings:
        parent = document.parents[heading]
        if parent in parents and unread[heading.row] and heading.row > first:
            in_a_list = outline.guessed and parent not in (None, document.title)
            if topic_of(heading.text) is Topic.OTHER and (in_a_list or is_an_order(heading.text)):
                message = f'"{heading.text}" has no number, so it is context and is not run'
                yield Problem("warning", heading.row + 1, message)


def _plain_bullets(document: Markdown, outline: Outline, free: list[bool]) -> Iterator[Problem]:
    """Warns of a bullet beside checkboxes, or under a heading such as `High priority`."""
    items = [entry for entry in outline.entries if entry.mark.kind is Kind.ITEM]
    beside = {row: e.mark.level for e in items for row in (e.rows.start - 1, e.rows.stop)}
    warned_until = 0
    for row, line in enumerate(document.prose if items else ()):
        if row >= warned_until and free[row] and LIST_ITEM.match(line) and not CHECKBOX.match(line):
            is_work = document.topics(row)[:1] in ([Topic.TASKS], [Topic.NEXT])
            holds_tasks = beside.get(row, 0) > indent(line)
            if not holds_tasks and (is_work or beside.get(row) == indent(line)):
                warned_until = document.section_end(row)
                message = "this item has no checkbox, so it is context and is not run"
                yield Problem("warning", row + 1, message)


def _work_in_prose(document: Markdown, outline: Outline, unread: list[bool]) -> Iterator[Problem]:
    """A list may be only the tests or the follow-ups of a plan that is written in prose."""
    first = outline.entries[0]
    if first.mark.kind in (Kind.GROUP_HEADING, Kind.STORY_HEADING):
        return
    if document.topic(first.rows.start) in (Topic.TASKS, Topic.ORDER, Topic.WORK):
        return
    told = (h for h in document.headings if unread[h.row] and topic_of(h.text) is Topic.WORK)
    written = sum(map(bool, document.lines))
    if next(told, None) or size(outline.entries) * 4 < written:
        message = (
            "only the list from here is taken as the tasks, and the rest of the plan is context; "
            "if the work is told there, have `sdd plan` turn it into tasks"
        )
        yield Problem("warning", first.rows.start + 1, message)
