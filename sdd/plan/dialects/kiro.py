"""Kiro's tasks.md: `- [ ] 1. Title`, with its sub-items, indented or not."""

from sdd.plan.document import Document
from sdd.plan.marks import Kind, Mark
from sdd.plan.outline import Outline, entries_until

SIBLINGS = ("requirements.md", "design.md", "bugfix.md")


def read(document: Document) -> Outline | None:
    marks = top_level(document.of_kind(Kind.NUMBERED_ITEM))
    restarts = sum(mark.label == "1" for mark in marks) > 1
    headed = any(m.kind in (Kind.PHASE, Kind.STEP, Kind.NUMBERED_HEADING) for m in document.marks)
    # Lists that count from 1 under each numbered heading are the steps of those headings.
    if not marks or (restarts and headed):
        return None
    ends = [document.section_end(mark.row) for mark in marks]
    return Outline("Kiro", entries_until(document, marks, ends), SIBLINGS)


def top_level(marks: list[Mark]) -> list[Mark]:
    margin = min((mark.level for mark in marks), default=0)
    return [mark for mark in marks if mark.level < margin + 2]
