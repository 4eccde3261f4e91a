"""Plans whose tasks start with `**Task 1: Title**` or `- [ ] Task 1: Title`."""

from sdd.plan.dialects.kiro import top_level
from sdd.plan.document import Document
from sdd.plan.marks import Kind
from sdd.plan.outline import Outline, entries_until


def read(document: Document) -> Outline | None:
    marks = top_level(document.of_kind(Kind.TASK_LINE))
    # Beside tasks in bold, a checklist of the same tasks is their table of contents.
    marks = [mark for mark in marks if document.lines[mark.row].startswith("**")] or marks
    if not marks:
        return None
    ends = [document.section_end(mark.row) for mark in marks]
    return Outline("task lines", entries_until(document, marks, ends))
