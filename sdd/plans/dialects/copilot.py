"""Copilot's implementation plan: rows such as `| TASK-001 | Description | Completed | Date |`."""

import re

from sdd.plans.document import Markdown, cells
from sdd.plans.marks import NUMBER, Kind, Mark
from sdd.plans.outline import Outline, TaskSpan
from sdd.plans.status import DONE, TICK

_ID = re.compile(rf"[\W_]{{0,4}}TASK-({NUMBER})[\W_]{{0,4}}")
_STATE_COLUMN = re.compile(r"\W*(?:completed?|done|status)\W*", re.IGNORECASE)
_FINISHED = re.compile(rf"\W*?(?:{TICK}|(?:{DONE}|yes|x|true)\b)(?!.*\b(?:partial|not))", re.I)


def read(document: Markdown) -> Outline | None:
    entries, header = [], list[str]()
    for row, line in enumerate(document.prose):
        values = cells(line)
        if not values or not header:
            header = values
            continue
        states = [
            v for name, v in zip(header, values, strict=False) if _STATE_COLUMN.fullmatch(name)
        ]
        is_tracked = any(map(_STATE_COLUMN.fullmatch, header[2:]))
        if is_tracked and len(values) > 1 and (id := _ID.fullmatch(values[0])):
            mark = Mark(row, Kind.ITEM, 0, id[1], "", values[1])
            done = any(map(_FINISHED.match, states))
            entries.append(TaskSpan(mark, range(row, row + 1), done=done))
    return Outline("Copilot", entries, terse=True) if entries else None
