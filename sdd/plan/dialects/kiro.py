"""Kiro's tasks.md: `- [ ] 1. Title`, with its sub-items, indented or not."""

from sdd.plan.document import Markdown
from sdd.plan.marks import Kind, Mark
from sdd.plan.outline import Outline, TaskSpan, entries_until, sections, size

SIBLINGS = ("requirements.md", "design.md", "bugfix.md")


def read(document: Markdown) -> Outline | None:
    marks = top_level(document.of_kind(Kind.NUMBERED_ITEM))
    entries = entries_until(document, marks, [document.section_end(mark.row) for mark in marks])
    if not entries or _are_steps_of_headings(document, entries):
        return None
    return Outline("Kiro", entries, SIBLINGS)


def _are_steps_of_headings(document: Markdown, entries: list[TaskSpan]) -> bool:
    """Whether the items are steps under numbered headings: they restart, or cover few rows."""
    kinds = (Kind.PHASE, Kind.STEP, Kind.NUMBERED_HEADING)
    headed = sections(document, [m for m in document.marks if m.kind in kinds and m.level > 1])
    restarts = sum(entry.mark.label == "1" for entry in entries) > 1
    return bool(headed) and (restarts or size(entries) * 3 < size(headed))


def top_level(marks: list[Mark]) -> list[Mark]:
    margin = min((mark.level for mark in marks), default=0)
    return [mark for mark in marks if mark.level < margin + 2]
