"""spec-kit's tasks.md: `- [ ] T001 [P] [US1] Do something in src/file.py`."""

import re

from sdd.plans.document import RULE, Markdown
from sdd.plans.marks import BOX, BULLET, Kind, Mark
from sdd.plans.outline import Outline, entries_until

SIBLINGS = ("spec.md", "plan.md", "research.md", "data-model.md", "quickstart.md", "contracts/*")
_PARALLEL = re.compile(r"[*:` ]*(?:\[[^\]]{1,20}\][*` ]*){0,5}?\\?\[P\\?\]")
_PHASE_TEXT = re.compile(rf"\*\*|>|{BULLET} +{BOX}")


def read(document: Markdown) -> Outline | None:
    marks = document.of_kind(Kind.T_ITEM)
    if not marks:
        return None
    entries = entries_until(document, marks, [_end(document, mark) for mark in marks])
    parallel = frozenset(
        at for at, mark in enumerate(marks) if "[P]" in mark.before or _PARALLEL.match(mark.after)
    )
    return Outline("spec-kit", entries, SIBLINGS, terse=True, parallel=parallel)


def _end(document: Markdown, mark: Mark) -> int:
    """The row where an item ends: the next item, or the phase's text, such as `**Checkpoint**`."""
    end = document.section_end(mark.row)
    for row in range(mark.row + 1, end):
        line = document.prose[row]
        if RULE.match(line) or _PHASE_TEXT.match(line[: mark.level].lstrip() + line[mark.level :]):
            return row
    return end
