"""Plans that call a task something else: `Unit 1`, `U1.`, `Task Group 1`, `Slice 1`, `PR 1`."""

from sdd.plan.dialects import lines
from sdd.plan.dialects.headings import headed
from sdd.plan.document import Markdown
from sdd.plan.marks import Kind
from sdd.plan.outline import Outline


def read(document: Markdown) -> Outline | None:
    if entries := headed(document, Kind.UNIT):
        return Outline("unit headings", entries)
    return lines.from_marks(document, document.of_kind(Kind.UNIT_LINE))
