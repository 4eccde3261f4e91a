"""Makes a task of each checkbox."""

import re
from dataclasses import replace

from sdd.plans.document import Markdown, indent
from sdd.plans.marks import Kind, Mark
from sdd.plans.outline import TaskSpan, with_short_titles
from sdd.plans.progress import CHECKBOX, without_date

_OWN_ID = re.compile(
    r"[*_`\[]{0,3}(?:#(?P<number>\d{1,8})|(?P<code>[A-Z]{1,6}-?\d{1,6}(?:[.-]\d{1,4}){0,3}[a-z]?))"
    r"(?:[*_`\]]{1,3}(?= |:)|(?=[:.] |:\*| [—–-] )|(?(number)(?= )|(?<=[.-]\d)(?= )))"
)
_ORDINAL = re.compile(r" *(?:[-*+] +)?(\d{1,8})[.)]")


def checkboxes(document: Markdown) -> list[range]:
    """The rows of each checkbox that is not inside another."""
    items: list[range] = []
    for row, line in enumerate(document.prose):
        if (not items or row >= items[-1].stop) and CHECKBOX.match(line):
            items.append(document.item_at(row))
    return items


def as_tasks(document: Markdown, items: list[range]) -> list[TaskSpan]:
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
    return with_short_titles(entries)


def _mark(document: Markdown, row: int, ids: bool = True) -> Mark:
    line = document.prose[row]
    text = without_date(CHECKBOX.sub("", line, count=1).strip())
    level = indent(line)
    if ids and (own := _OWN_ID.match(text)):
        return Mark(row, Kind.ITEM, level, own["number"] or own["code"], "", text[own.end() :])
    return Mark(row, Kind.ITEM, level, "", "", text)
