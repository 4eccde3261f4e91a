"""Makes an outline of a reading: line ranges that a model chose as the tasks."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sdd.domain.results import ReadTask
from sdd.plans.document import Markdown, cells, indent
from sdd.plans.fields import LIST_ITEM
from sdd.plans.marks import Kind, Mark
from sdd.plans.outline import Outline, TaskSpan
from sdd.plans.status import DONE, TICK

_DONE_CELL = re.compile(rf"\W*?(?:{TICK}|{DONE})\W*(?:(?:{DONE})\W*)?", re.IGNORECASE)
_OPEN_CELL = re.compile(r"\W*(?:to-?do|open|pending|planned|in progress|not started|)\W*", re.I)


def outline_of(document: Markdown, reading: Sequence[ReadTask], guess: Outline | None) -> Outline:
    """Where the rules found the same task, what they know of it is kept, such as its number."""
    guessed = {entry.rows.start: entry for entry in guess.entries} if guess else {}
    entries = []
    for task in reading:
        written = range(task.line - 1, task.end_line)
        rows = document.trimmed(written.start, written.stop) or written
        known = guessed.get(rows.start)
        entries.append(replace(known, rows=rows) if known else _entry(document, rows))
    siblings, terse = (guess.siblings, guess.terse) if guess else ((), False)
    return Outline("reading", entries, siblings, terse, ids=[task.id for task in reading])


def _entry(document: Markdown, rows: range) -> TaskSpan:
    line = document.lines[rows.start]
    if row := cells(line):
        # A status is no part of what the task asks for.
        asked = [
            cell for cell in row if not (_DONE_CELL.fullmatch(cell) or _OPEN_CELL.fullmatch(cell))
        ]
        mark = Mark(rows.start, Kind.ITEM, 0, "", "", " | ".join(asked))
        done = any(map(_DONE_CELL.fullmatch, row))
        return TaskSpan(mark, rows, title=max(asked, key=len, default=""), done=done)
    item = LIST_ITEM.match(line)
    text = line[item.end() :] if item else line.lstrip("# ")
    return TaskSpan(Mark(rows.start, Kind.ITEM, indent(line), "", "", text), rows)
