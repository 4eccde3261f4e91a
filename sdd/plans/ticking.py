"""Ticks the boxes of tasks in a plan's text, and changes nothing else."""

import re
from collections.abc import Iterator, Sequence

from sdd.domain.results import ReadTask
from sdd.plans.completion import Completion
from sdd.plans.data.lists import find_data
from sdd.plans.data.states import tick_records
from sdd.plans.document import Markdown, document_of
from sdd.plans.marks import BOX
from sdd.plans.outline import TaskSpan, outside
from sdd.plans.parse import find_outline
from sdd.plans.progress import TICKED, box_rows

# As written, so with any kind of space inside.
_BOX = re.compile(rf"{BOX}|\[\s\]")
_AFTER_LINE_END = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")


def tick(
    text: str, positions: Sequence[int], reading: Sequence[ReadTask] = ()
) -> tuple[str, list[int]]:
    """Ticks the tasks at these positions in the plan. Also returns those that had an empty box."""
    if data := find_data(text):
        return tick_records(text, data, positions)
    document = document_of(text)
    outline = find_outline(document, reading)
    entries = outline.entries if outline else []
    completion = Completion(document, entries, outside(document, entries))
    lines, changed = _AFTER_LINE_END.split(text), {}
    for at in positions:
        for row in (*_own_rows(document, entries[at]), *completion.rows_elsewhere(at)):
            if (box := _BOX.search(lines[row])) and box[0] not in TICKED:
                lines[row] = f"{lines[row][: box.start()]}[x]{lines[row][box.end() :]}"
                changed[at] = True
    return "".join(lines), list(changed)


def _own_rows(document: Markdown, entry: TaskSpan) -> Iterator[int]:
    if _BOX.search(entry.mark.before):  # as in `### [ ] Task 1`
        yield entry.mark.row
    yield from box_rows(document, entry)
