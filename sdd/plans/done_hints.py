"""Finds signs that work is done which are too weak to skip a task for, but worth a warning."""

import re

from sdd.plans.document import Markdown
from sdd.plans.outline import TaskSpan
from sdd.plans.progress import is_ticked
from sdd.plans.topics import Topic

# Some of these also mean "ready" or "full", so none is enough to skip a task.
_DONE = (
    r"(?:done|completed?|finished|shipped|merged|implemented|archived"
    r"|(?:completad|terminad|finalizad|conclu[ií]d|hech|feit|completat|fatt)[oa]|terminée?|faite?"
    r"|erledigt|abgeschlossen|fertig|voltooid|klaar|zrobione|ukończon[eay]|klar|færdig|ferdig"
    r"|valmis|hotovo|tamamlandı|selesai|hoàn thành|(?:выполнен|завершен|готов)[оа]?|виконано)"
)
_IN_TITLE = re.compile(
    rf"[✅✔]|~~|(?-i:\bDONE|COMPLETED)\W*$|(?:^|[(\[—–-])\W*{_DONE}(?:\W*$|\W+(?:in|on|work|tasks|\d))",
    re.IGNORECASE,
)
_IN_TEXT = re.compile(
    r"^\W*(?:progress|status|estado|estatus|situação|stato|statut|état|stav|durum|статус)\W*:"
    rf".*(?:✅|\b{_DONE}\b)|^\W*{_DONE}(?: on)?\W+\d"
    rf"|^\|[^|]*\d.*\|\W*?(?:✅|{_DONE})\W*\|",
    re.IGNORECASE,
)
_LOGGED = re.compile(rf"\W*{_DONE}\b(?!\W*(?:none|nothing|n/a|0\b|$))", re.IGNORECASE)
_OPENING_ROWS = 8


def own_hint(document: Markdown, entry: TaskSpan) -> int | None:
    """The row of a sign in a task's title or opening, or in a heading above it."""
    start = entry.rows.start
    rows = [start] if _IN_TITLE.search(entry.mark.title[:200]) else []
    above = (heading for heading in document.above(start) if heading.row != start)
    rows += (heading.row for heading in above if _IN_TITLE.search(heading.text[:200]))
    opening = entry.rows[1:_OPENING_ROWS]
    rows += (row for row in opening if _IN_TEXT.match(document.prose[row][:500]))
    return rows[0] if rows else None


def other_hints(document: Markdown, free: list[bool]) -> list[int]:
    """The rows outside the tasks that report finished work: a status, a table or a log."""
    rows = []
    for row, line in enumerate(document.prose):
        if not (line and free[row]):
            continue
        is_report = is_ticked(document, row) or _LOGGED.match(line)
        is_logged = is_report and document.topic(row) in (Topic.PROGRESS, Topic.TASKS)
        if is_logged or _IN_TEXT.match(line[:500]):
            rows.append(row)
    return rows
