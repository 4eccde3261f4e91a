"""Finds signs that a task is done which are too weak to skip it for, but worth a warning."""

import re

from sdd.plans.document import Markdown
from sdd.plans.outline import TaskSpan
from sdd.plans.references import Index, Needs

_DONE = r"(?:done|completed?|finished|shipped|merged|implemented)"
_IN_TITLE = re.compile(
    rf"^\W{{0,3}}(?:[✅✔]|~~)|✅ ?[(—–-]|\b(?:DONE|COMPLETED)\W*$"
    rf"|[(—–] ?(?i:{_DONE})[ ,:]+\W?(?:in|on|\d)"
)
_IN_OPENING = re.compile(
    rf"(?:^|\. )(?:Done|Completed)\.$|^\W*(?i:status)\W+(?i:{_DONE})\b"
    r"|^\W*(?:Completed|Finished|Done)(?: on)?\W+\d"
)
# Some of these also mean "ready" or "full", so none is enough to skip a task.
_DONE_TRANSLATED = (
    r"(?:completad|terminad|finalizad|conclu[ií]d|hech|feit|completat|fatt)[oa]|terminée?|faite?"
    r"|erledigt|abgeschlossen|fertig|voltooid|klaar|zrobione|ukończon[eay]|klar|færdig|ferdig"
    r"|valmis|hotovo|tamamlandı|selesai|hoàn thành|(?:выполнен|завершен|готов)[оа]?|виконано"
)
_TRANSLATED_IN_TITLE = re.compile(rf"[(\[—–-] ?\**(?:{_DONE_TRANSLATED})\W*$", re.IGNORECASE)
_TRANSLATED_STATUS = re.compile(
    r"(?:[-*+] )?\W{0,3}(?:status|estado|estatus|situação|stato|statut|état|stav|durum|статус)"
    rf"\W+(?:{_DONE_TRANSLATED})\b",
    re.IGNORECASE,
)
_HEADING = re.compile(
    rf"\W*(?:already )?{_DONE}(?: (?:work|tasks|items|phases))?\W*", re.IGNORECASE
)
_CELL = re.compile(rf"\W*(?:✅|{_DONE})\W*", re.IGNORECASE)
_PLAN_STATUS = re.compile(rf"\W*status\W+(?:{_DONE}|archived)\b", re.IGNORECASE)
_OPENING_ROWS = 8


def done_hints(document: Markdown, entries: list[TaskSpan], free: list[bool]) -> dict[int, int]:
    """The row of a sign, by the position of its task."""
    found = _in_tables(document, entries, free)
    for at, entry in enumerate(entries):
        start = entry.rows.start
        title = entry.mark.title[:200]
        rows = [start] * bool(_IN_TITLE.search(title) or _TRANSLATED_IN_TITLE.search(title))
        rows += (
            h.row for h in document.above(start) if h.row != start and _HEADING.fullmatch(h.text)
        )
        opening = entry.rows[1:_OPENING_ROWS]
        rows += (row for row in opening if _says_done(document.prose[row]))
        found |= {at: rows[0]} if rows else {}
    return found


def plan_status_row(document: Markdown, entries: list[TaskSpan]) -> int | None:
    """The row of a `Status: complete` above all tasks."""
    rows = range(entries[0].rows.start)
    return next((row for row in rows if _PLAN_STATUS.match(document.prose[row][:200])), None)


def _says_done(line: str) -> bool:
    """A list item or an indented line speaks of one step."""
    if _TRANSLATED_STATUS.match(line[:200]):
        return True
    return not re.match(r" |\d+[.)] |[-*+] (?!\W*[Ss]tatus)", line) and bool(
        _IN_OPENING.search(line[:2000])
    )


def _in_tables(document: Markdown, entries: list[TaskSpan], free: list[bool]) -> dict[int, int]:
    """A row such as `| Phase 1 | Done |`, under a header with a `Status` column."""
    found, column, index = dict[int, int](), None, None
    for row, line in enumerate(document.prose):
        cells = line.strip("|").split("|") if free[row] and line.startswith("|") else []
        if not cells or column is None:
            column = next((at for at, c in enumerate(cells) if "status" in c.lower()), None)
        elif column < len(cells) and _CELL.fullmatch(cells[column]):
            index = index or Index(entries, [])
            index.read(cells[0].strip(), len(entries), named := Needs(), strict=True)
            found |= dict.fromkeys(named.positions[:1], row)
    return found
