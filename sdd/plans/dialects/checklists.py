"""Plans in which each checkbox is a task: a fix plan, or the Progress list of an ExecPlan."""

import re
from dataclasses import replace

from sdd.plans.document import Markdown, indent
from sdd.plans.marks import Kind, Mark
from sdd.plans.model import Problem
from sdd.plans.outline import Outline, TaskSpan, with_short_titles
from sdd.plans.progress import CHECKBOX, is_ticked, without_date
from sdd.plans.topics import NOT_WORK, Topic

_OWN_ID = re.compile(
    r"[*_`\[]{0,3}(?:#(?P<number>\d{1,8})|(?P<code>[A-Z]{1,6}-?\d{1,6}(?:[.-]\d{1,4}){0,3}[a-z]?))"
    r"(?:[*_`\]]{1,3}(?= |:)|(?=[:.] |:\*| [—–-] )|(?(number)(?= )|(?<=[.-]\d)(?= )))"
)
_ORDINAL = re.compile(r" *(?:[-*+] +)?(\d{1,8})[.)]")


def read_progress(document: Markdown) -> Outline | None:
    """Only beside a section that tells the work in prose is `Progress` the one list of tasks."""
    items = [item for item in _items(document) if Topic.PROGRESS in document.topics(item.start)]
    if not items or not _is_exec_plan(document):
        return None
    outline = _outline(document, items, "ExecPlan")
    if all(is_ticked(document, rows.start) for rows in items):
        message = "every item is ticked; work that only the prose tells of needs an item to be run"
        return replace(outline, problems=(Problem("warning", items[0].start + 1, message),))
    return outline


def read_named(document: Markdown) -> Outline | None:
    """Like `read`, if a heading such as `To-dos` says that the checkboxes are the tasks."""
    items = _work_items(document)
    named = [rows for rows in items if document.topics(rows.start)[:1] == [Topic.TASKS]]
    is_one_list = len({document.above(rows.start)[0] for rows in named}) == 1
    return _outline(document, items) if is_one_list and len(named) * 2 > len(items) else None


def read(document: Markdown) -> Outline | None:
    items = _work_items(document)
    named = any(
        topic in (Topic.TASKS, Topic.NEXT, Topic.PROGRESS)
        for item in items[:1]
        for topic in document.topics(item.start)
    )
    return _outline(document, items) if len(items) > 1 or named else None


def _is_exec_plan(document: Markdown) -> bool:
    names = re.compile(r"\W*(?:plan of work|concrete steps|decision log)", re.IGNORECASE)
    return any(names.match(heading.text) for heading in document.headings)


def _work_items(document: Markdown) -> list[range]:
    return [rows for rows in _items(document) if document.topic(rows.start) not in NOT_WORK]


def _items(document: Markdown) -> list[range]:
    """The rows of each checkbox that is not inside another."""
    items: list[range] = []
    for row, line in enumerate(document.prose):
        if (not items or row >= items[-1].stop) and CHECKBOX.match(line):
            items.append(document.item_at(row))
    return items


def _outline(document: Markdown, items: list[range], dialect: str = "checklist") -> Outline:
    marks = [_mark(document, rows.start) for rows in items]
    own = [mark.label for mark in marks if mark.label]
    if len(set(own)) < len(own):  # then they are tags, such as priorities
        marks, own = [_mark(document, rows.start, ids=False) for rows in items], []
    listed = [_ORDINAL.match(document.prose[rows.start]) for rows in items]
    numbers = [found[1] for found in listed if found]
    if len(set(numbers)) < len(items):
        numbers = [str(number) for number in range(1, len(items) + 1)]
    entries = [
        TaskSpan(replace(mark, label=mark.label or ("item" if own else "") + number), rows)
        for mark, number, rows in zip(marks, numbers, items, strict=True)
    ]
    return Outline(dialect, with_short_titles(entries), terse=True, guessed=True)


def _mark(document: Markdown, row: int, ids: bool = True) -> Mark:
    line = document.prose[row]
    text = without_date(CHECKBOX.sub("", line, count=1).strip())
    level = indent(line)
    if ids and (own := _OWN_ID.match(text)):
        return Mark(row, Kind.ITEM, level, own["number"] or own["code"], "", text[own.end() :])
    return Mark(row, Kind.ITEM, level, "", "", text)
