"""Plans that are only a list, with nothing above it that names a task."""

import re
from collections.abc import Iterable
from dataclasses import replace

from sdd.plans.dialects.kiro import top_level
from sdd.plans.dialects.numbered import work_headings
from sdd.plans.dialects.openspec import SIBLINGS
from sdd.plans.document import Heading, Markdown
from sdd.plans.marks import BOX, STEP_WORDS, TASK_WORDS, Kind, Mark, heading_mark
from sdd.plans.outline import (
    Outline,
    TaskSpan,
    entries_until,
    sections,
    with_notes,
    with_short_titles,
)
from sdd.plans.progress import CHECKBOX
from sdd.plans.topics import Topic, topic_of

_NAMES_TASKS = re.compile(
    rf"[\W\d]*(?:implementation )?(?:{TASK_WORDS}|{STEP_WORDS})[sn]?(?: list)? ?(?:$|[^\w ])",
    re.IGNORECASE,
)
_ITEM = re.compile(rf"(\d{{1,8}})[.)] +(?:{BOX} +)?(.*)")
# Beside a list of changes, a list under these headings only explains them.
_IDEA = re.compile(r"[\W\d]*(?:proposed )?(?:solution|approach)\b", re.IGNORECASE)
_BOLD_ITEM = re.compile(r"\*\*(\d{1,8})[.)](?:\*\*)? +(.*)")


def read(document: Markdown) -> Outline | None:
    return _outline(document, _dotted(document) or _steps(document) or _numbered(document))


def read_order(document: Markdown) -> Outline | None:
    """A list under `Implementation order`, unless numbered headings hold more than it does."""
    outline = _outline(document, numbered_under(document, Topic.ORDER))
    headed = sections(document, work_headings(document)) if outline else []
    if not outline or len(headed) > len(outline.entries):
        return None
    pairs = list(zip(outline.entries, headed, strict=False))
    if len(headed) < len(outline.entries) or not all(_words(a) & _words(b) for a, b in pairs):
        return outline
    return replace(outline, entries=[with_notes(document, a, [b.rows]) for a, b in pairs])


def read_loosely(document: Markdown) -> Outline | None:
    """The last resort: a list under any heading that speaks of work."""
    work = [h for h in document.headings if topic_of(h.text) in (Topic.TASKS, Topic.WORK)]
    choices = (
        _items(document, (heading for heading in work if not _IDEA.match(heading.text))),
        _items(document, work),
        _bullets(document),
        numbered_under(document, Topic.NEXT),
    )
    return next(filter(None, (_outline(document, marks) for marks in choices)), None)


def _outline(document: Markdown, marks: list[Mark]) -> Outline | None:
    entries = entries_until(document, marks, [document.section_end(mark.row) for mark in marks])
    if len(entries) < 2:
        return None
    return Outline("numbered list", with_short_titles(entries), SIBLINGS, guessed=True)


def _words(entry: TaskSpan) -> set[str]:
    return set(re.findall(r"\w{4,}", entry.mark.title.casefold()))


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
    if len({document.section_end(mark.row) for mark in marks}) == 1:
        headed = {mark.row for mark in work_headings(document)}
        if any(heading.row in headed for heading in document.above(marks[0].row)):
            return []  # they are the steps of one task
    return marks if len({mark.label for mark in marks}) == len(marks) else []


def _numbered(document: Markdown) -> list[Mark]:
    """`1. Title`, right under a heading such as `Tasks`."""
    return _items(document, (h for h in document.headings if _NAMES_TASKS.match(h.text)))


def numbered_under(document: Markdown, *topics: Topic) -> list[Mark]:
    return _items(document, (h for h in document.headings if topic_of(h.text) in topics))


def _items(document: Markdown, headings: Iterable[Heading]) -> list[Mark]:
    """Where `**1. Title**` opens the list, a plain list below it holds that item's steps."""
    marks = []
    for heading in headings:
        rows = range(heading.row + 1, document.section_end(heading.row))
        bold, plain = (_matches(document, rows, style) for style in (_BOLD_ITEM, _ITEM))
        marks += bold if bold and not (plain and plain[0].row < bold[0].row) else plain
    return marks


def _matches(document: Markdown, rows: range, style: re.Pattern[str]) -> list[Mark]:
    return [
        Mark(row, Kind.NUMBERED_ITEM, 0, item[1], "", item[2])
        for row in rows
        if (item := style.match(document.prose[row]))
    ]


def _bullets(document: Markdown) -> list[Mark]:
    """`- Title`, right under a heading such as `To do` or `High priority`."""
    items = (
        (row, item[1])
        for heading in document.headings
        if topic_of(heading.text) is Topic.TASKS
        for row in range(heading.row + 1, document.section_end(heading.row))
        if (item := re.match(r"[-*+] +(.*\w.*)", document.prose[row]))
    )
    return [Mark(row, Kind.ITEM, 0, str(n), "", text) for n, (row, text) in enumerate(items, 1)]
