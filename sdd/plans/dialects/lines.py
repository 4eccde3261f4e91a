"""Plans whose tasks start with `**Task 1: Title**` or `- [ ] Task 1: Title`."""

from sdd.plans.dialects.kiro import top_level
from sdd.plans.document import Markdown
from sdd.plans.marks import Kind, Mark
from sdd.plans.outline import Outline, up_to_headings


def read(document: Markdown) -> Outline | None:
    return from_marks(document, document.of_kind(Kind.TASK_LINE))


def from_marks(document: Markdown, marks: list[Mark]) -> Outline | None:
    marks = top_level(marks)
    # Beside tasks in bold, a checklist of the same tasks is their table of contents.
    marks = [mark for mark in marks if document.lines[mark.row].startswith("**")] or marks
    return Outline("task lines", up_to_headings(document, marks)) if marks else None
