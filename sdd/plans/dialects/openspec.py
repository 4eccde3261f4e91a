"""OpenSpec's tasks.md: `## 1. Title`, above items such as `- [ ] 1.1 Do something`."""

from bisect import bisect_left

from sdd.plans.document import Markdown
from sdd.plans.marks import Kind, Mark
from sdd.plans.outline import Outline, TaskSpan, sections
from sdd.plans.progress import CHECKBOX

SIBLINGS = ("proposal.md", "design.md", "specs/**/*.md")


def read(document: Markdown) -> Outline | None:
    items = {m.row: m.label.partition(".")[0] for m in document.of_kind(Kind.SUBITEM)}
    for groups in _by_level(document):
        if any(items.get(row) == group.mark.label for group in groups for row in group.rows):
            return Outline("OpenSpec", groups, SIBLINGS)
    return None


def read_unnumbered(document: Markdown) -> Outline | None:
    """Like `read`, with unnumbered checkboxes. Numbered headings without any are not tasks."""
    for groups in _by_level(document):
        listed = sum(any(CHECKBOX.match(document.prose[row]) for row in g.rows) for g in groups)
        if listed * 2 > len(groups):
            return Outline("OpenSpec", groups, SIBLINGS)
    return None


def read_by_items(document: Markdown) -> Outline | None:
    """Reads unnumbered headings. Each takes its label from its items: `2` from `2.1` and `2.2`."""
    rows = [heading.row for heading in document.headings]
    pairs = dict.fromkeys(
        (bisect_left(rows, item.row) - 1, item.label.partition(".")[0])
        for item in document.of_kind(Kind.SUBITEM)
    )
    labels = dict(pairs.keys())
    if -1 in labels or not 1 < len(pairs) == len(labels) == len(set(labels.values())):
        return None
    marks = []
    for at, label in labels.items():
        heading = document.headings[at]
        title = heading.text.removeprefix(f"{label} ")
        marks.append(Mark(heading.row, Kind.NUMBERED_HEADING, heading.level, label, "", title))
    return Outline("OpenSpec", sections(document, marks), SIBLINGS)


def _by_level(document: Markdown) -> list[list[TaskSpan]]:
    marks = document.of_kind(Kind.NUMBERED_HEADING)
    levels = sorted({mark.level for mark in marks})
    return [sections(document, [m for m in marks if m.level == level]) for level in levels]
