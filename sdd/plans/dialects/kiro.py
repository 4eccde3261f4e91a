"""Kiro's tasks.md: `- [ ] 1. Title`, with its sub-items, indented or not."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from sdd.plans.document import Markdown, indent
from sdd.plans.marks import BOX, BULLET, Kind, Mark, ordinal
from sdd.plans.model import Problem
from sdd.plans.outline import Outline, TaskSpan, sections, size, up_to_headings
from sdd.plans.progress import CHECKBOX, box_rows, is_ticked

SIBLINGS = ("requirements.md", "design.md", "bugfix.md")
_NO_DOT = re.compile(rf"( *){BULLET} +{BOX}(?:\\?\*)? +\**(\d{{1,8}})( .*)")


def read(document: Markdown) -> Outline | None:
    marks = top_level(document.of_kind(Kind.NUMBERED_ITEM))
    marks = sorted([*marks, *_without_dot(document, marks)], key=lambda mark: mark.row)
    entries = up_to_headings(document, marks)
    if not entries or _are_steps_of_headings(document, entries):
        return None
    entries = _without_repeats(document, entries)
    return Outline("Kiro", entries, SIBLINGS, problems=tuple(_merged_items(document, entries)))


def _without_repeats(document: Markdown, entries: list[TaskSpan]) -> list[TaskSpan]:
    """Kiro may write a task's line again when it ticks it. The two are one task."""
    kept: list[TaskSpan] = []
    for _, same in groupby(entries, lambda entry: (entry.mark.label, entry.mark.title)):
        first, *repeats = same
        if repeats:
            heads = {entry.rows.start for entry in (first, *repeats)}
            first = replace(first, rows=range(first.rows.start, repeats[-1].rows.stop))
            parts = (row for row in box_rows(document, first) if row not in heads)
            is_ticked_once = any(is_ticked(document, row) for row in heads)
            done = is_ticked_once and all(is_ticked(document, row) for row in parts)
            first = replace(first, done=done)
        kept.append(first)
    return kept


def _without_dot(document: Markdown, marks: list[Mark]) -> Iterator[Mark]:
    """`- [ ] 3 Title` is a task if it continues the numbering, unlike `- [ ] 10 retries`."""
    labels = {mark.row: mark.label for mark in marks}
    taken, last = set(labels.values()), 0
    for row, line in enumerate(document.prose if marks else ()):
        if row in labels:
            last = int(ordinal(labels[row])[0])
        item = _NO_DOT.match(line)
        continues = item and int(item[2]) == last + 1 and item[2] not in taken
        if item and continues and len(item[1]) < marks[0].level + 2:
            last += 1
            yield Mark(row, Kind.NUMBERED_ITEM, len(item[1]), item[2], "", item[3])


def _merged_items(document: Markdown, entries: list[TaskSpan]) -> Iterator[Problem]:
    """Warns once a task of a checkbox beside it that does not carry its number."""
    for entry in entries:
        own = re.compile(rf"\W*{re.escape(entry.mark.label)}(?:\.?[\da-z]|\. )")
        for row in entry.rows[1:]:
            box = CHECKBOX.match(line := document.prose[row])
            if box and indent(line) <= entry.mark.level and not own.match(line, box.end()):
                message = f"this item is read as part of task {entry.mark.label}"
                yield Problem("warning", row + 1, f'{message}; a task starts like "- [ ] 1. "')
                break


def _are_steps_of_headings(document: Markdown, entries: list[TaskSpan]) -> bool:
    """Whether the items are steps under numbered headings: they restart, or cover few rows."""
    kinds = (Kind.PHASE, Kind.STEP, Kind.NUMBERED_HEADING)
    headed = sections(document, [m for m in document.marks if m.kind in kinds and m.level > 1])
    restarts = sum(entry.mark.label == "1" for entry in entries) > 1
    return bool(headed) and (restarts or size(entries) * 3 < size(headed))


def top_level(marks: list[Mark]) -> list[Mark]:
    margin = min((mark.level for mark in marks), default=0)
    return [mark for mark in marks if mark.level < margin + 2]
