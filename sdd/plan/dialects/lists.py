"""Plans that are only a list, with nothing above it that names a task."""

import re
from dataclasses import replace

from sdd.plan.dialects.kiro import top_level
from sdd.plan.dialects.openspec import SIBLINGS
from sdd.plan.document import Markdown
from sdd.plan.marks import BOX, STEP_WORDS, TASK_WORDS, Kind, Mark, heading_mark
from sdd.plan.outline import Outline, entries_until
from sdd.plan.progress import CHECKBOX

_NAMES_TASKS = re.compile(
    rf"[\W\d]*(?:implementation )?(?:{TASK_WORDS}|{STEP_WORDS})[sn]?(?: list)? ?(?:$|[^\w ])",
    re.IGNORECASE,
)
_ITEM = re.compile(rf"(\d{{1,8}})[.)] +(?:{BOX} +)?(.*)")


def read(document: Markdown) -> Outline | None:
    marks = _dotted(document) or _steps(document) or _numbered(document)
    entries = entries_until(document, marks, [document.section_end(mark.row) for mark in marks])
    return Outline("numbered list", entries, SIBLINGS, guessed=True) if len(entries) > 1 else None


def _dotted(document: Markdown) -> list[Mark]:
    """`- [ ] 1.1 Title`. If there is a `1.0`, the other `1.x` items are part of it."""
    marks = top_level(document.of_kind(Kind.SUBITEM))
    parents = {mark.label.removesuffix(".0") for mark in marks if mark.label.endswith(".0")}
    return [
        replace(mark, label=number) if number in parents else mark
        for mark in marks
        for number, _, rest in [mark.label.partition(".")]
        if number not in parents or rest == "0"
    ]


def _steps(document: Markdown) -> list[Mark]:
    """`**Step 1: Title**` or `- [ ] Step 1: Title`. Steps whose numbers restart are not tasks."""
    marks = []
    for row, line in enumerate(document.prose):
        box = CHECKBOX.match(line)
        if box or line.startswith("**"):
            text = line[box.end() :].lstrip() if box else line
            mark = heading_mark(row, len(line) - len(line.lstrip()), text)
            marks += [mark] if mark and mark.kind is Kind.STEP and mark.has_separator else []
    marks = top_level(marks)
    return marks if len({mark.label for mark in marks}) == len(marks) else []


def _numbered(document: Markdown) -> list[Mark]:
    """`1. Title`, right under a heading such as `Tasks`."""
    return [
        Mark(row, Kind.NUMBERED_ITEM, 0, item[1], "", item[2])
        for heading in document.headings
        if _NAMES_TASKS.match(heading.text)
        for row in range(heading.row + 1, document.section_end(heading.row))
        if (item := _ITEM.match(document.prose[row]))
    ]
