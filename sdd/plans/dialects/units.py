"""Plans that call a task something else: `Unit 1`, `U1.`, `Task Group 1`, `Slice 1`, `PR 1`."""

from sdd.plans.dialects import lines
from sdd.plans.dialects.headings import headed
from sdd.plans.document import Markdown
from sdd.plans.marks import Kind
from sdd.plans.outline import Outline


def read(document: Markdown) -> Outline | None:
    if entries := headed(document, Kind.UNIT):
        return Outline("unit headings", entries)
    return lines.from_marks(document, document.of_kind(Kind.UNIT_LINE))
