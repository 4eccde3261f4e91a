"""OpenSpec's tasks.md: `## 1. Title`, above items such as `- [ ] 1.1 Do something`."""

from sdd.plan.document import Document
from sdd.plan.marks import Kind
from sdd.plan.outline import Entry, Outline, sections
from sdd.plan.progress import CHECKBOX

SIBLINGS = ("proposal.md", "design.md", "specs/**/*.md")


def read(document: Document) -> Outline | None:
    items = {m.row: m.label.partition(".")[0] for m in document.of_kind(Kind.SUBITEM)}
    for groups in _by_level(document):
        if any(items.get(row) == group.mark.label for group in groups for row in group.rows):
            return Outline("OpenSpec", groups, SIBLINGS)
    return None


def read_unnumbered(document: Document) -> Outline | None:
    """The same with plain checkboxes. Without any, numbered headings are just chapters."""
    for groups in _by_level(document):
        listed = sum(any(CHECKBOX.match(document.prose[row]) for row in g.rows) for g in groups)
        if listed * 2 > len(groups):
            return Outline("OpenSpec", groups, SIBLINGS)
    return None


def _by_level(document: Document) -> list[list[Entry]]:
    marks = document.of_kind(Kind.NUMBERED_HEADING)
    levels = sorted({mark.level for mark in marks})
    return [sections(document, [m for m in marks if m.level == level]) for level in levels]
