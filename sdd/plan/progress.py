"""Detects whether a task is marked as done, and fingerprints its text without those marks."""

import hashlib
import re

from sdd.plan.document import Markdown
from sdd.plan.fields import Field, Name
from sdd.plan.marks import BOX, BULLET, Kind, Mark, heading_mark
from sdd.plan.outline import TaskSpan

CHECKBOX = re.compile(rf" *(?:> )?{BULLET} +(?P<box>{BOX})(?![(\[])(?P<optional>\\?\*(?= ))?")
TICKED = ("[x]", "[X]", "[✓]", "[✔]")
_TICK = "[✅✔✓☑]\ufe0f?"
_WORD = "done|completed?|finished|已?完成|完了|완료"
_DONE_AFTER = re.compile(
    rf"(?:{_TICK} ?[*(\[]{{0,2}}(?:(?i:{_WORD})[*)\]]{{0,2}}(?: \([^()]{{0,60}}\))?)?"
    rf"|[(\[（](?:{_TICK} ?)?(?i:{_WORD}|x)[)\]）](?: ?{_TICK})?"
    rf"|[—–-] \**(?:DONE|COMPLETED?)\**(?: ?{_TICK})?)\**$"
)
_DONE_BEFORE = re.compile(rf"{_TICK}|\[(?:x|{_WORD})\]|~~|:white_check_mark:", re.IGNORECASE)
_DONE_STATUS = re.compile(
    rf"\W*?(?:{_TICK}|(?:{_WORD})\W*?(?:\(?\d{{4}}-\d\d-\d\d\)?)?)\W*$", re.IGNORECASE
)
_SKIPPED_STATUS = re.compile(r"\W*skip(?:ped)?\b[*_`]*(?:$| *[(:,.;—–-](?P<why>.*))", re.IGNORECASE)
_POSTPONED = re.compile(
    r"[(\[](future(?: work)?|later|deferred|post-mvp|out of scope|cancell?ed)[)\]]", re.IGNORECASE
)
_ORNAMENT = re.compile("(?![🔄🚧🔲🟡🔴🟢])[\U0001f300-\U0001faff]")
_DATE = re.compile(
    r"(?:[(\[]\d{4}-\d\d-\d\d[^()\]]{0,40}[)\]]"
    r"|\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?(?: ?[A-Z]{1,4}\b)?)?)(?::| [—–-])? +"
)


def without_date(item: str) -> str:
    """A log dates an item when it is ticked."""
    return item[date.end() :] if (date := _DATE.match(item)) else item


def plain_title(mark: Mark) -> str:
    title = mark.title.replace("~~", "") if "~~" in mark.before else mark.title
    done = _done_suffix(title)
    return title[: done.start()].rstrip(" —–-") if done else title


def has_ornaments(entries: list[TaskSpan]) -> bool:
    """Whether tasks start with emoji such as 🔧 or 📦. If so, a ✅ there does not mean done."""
    return any(_ORNAMENT.search(entry.mark.before) for entry in entries)


def is_called_done(entry: TaskSpan, fields: list[Field], ornaments: bool) -> bool:
    status = next((field.value for field in fields if field.name is Name.STATUS), "")
    return bool(
        _done_suffix(entry.mark.title)
        or (not ornaments and _DONE_BEFORE.search(entry.mark.before))
        or _DONE_STATUS.match(status[:80])
    )


def skip_reason(fields: list[Field]) -> str | None:
    status = next((field.value for field in fields if field.name is Name.STATUS), "")
    found = _SKIPPED_STATUS.match(status[:500].rstrip())
    return (found["why"] or "").strip(" ()*_`") if found else None


def postponed(mark: Mark) -> str | None:
    """The word of `Phase 4 (Future)`. In a task's title it may be part of what to build."""
    found = mark.kind in (Kind.PHASE, Kind.GROUP_HEADING) and _POSTPONED.search(mark.after)
    return found[1] if found else None


def overview_ticks(
    document: Markdown, entries: list[TaskSpan], free: list[bool]
) -> dict[int, bool]:
    """Maps a task's position to its tick in an overview list, such as `- [x] Step 1: Title`."""
    rows = overview_rows(document, entries, free)
    return {at: is_ticked(document, row) for at, row in rows.items()}


def overview_rows(document: Markdown, entries: list[TaskSpan], free: list[bool]) -> dict[int, int]:
    listed = {}
    for row, line in enumerate(document.prose):
        if free[row] and (box := CHECKBOX.match(line)):
            mark = heading_mark(row, 0, line[box.end() :].strip())
            listed.update({_key(mark): row} if mark else {})
    keys = (_key(entry.mark) for entry in entries) if listed else ()
    return {at: listed[key] for at, key in enumerate(keys) if key in listed}


def _key(mark: Mark) -> tuple[Kind, str, str]:
    return mark.kind, mark.label, plain_title(mark).casefold()


def ticks(document: Markdown, entry: TaskSpan) -> list[bool]:
    """Whether each checkbox is ticked."""
    return [is_ticked(document, row) for row in box_rows(document, entry)]


def box_rows(document: Markdown, entry: TaskSpan) -> list[int]:
    """The rows that start with a checkbox. Kiro's optional sub-items, `[ ]*`, are left out."""
    boxes = ((row, CHECKBOX.match(document.prose[row])) for row in entry.rows)
    return [row for row, box in boxes if box and (row == entry.rows.start or not box["optional"])]


def is_ticked(document: Markdown, row: int) -> bool:
    box = CHECKBOX.match(document.prose[row])
    return box is not None and box["box"] in TICKED


def fingerprint(document: Markdown, entry: TaskSpan, fields: list[Field]) -> str:
    status = {f.row for f in fields if f.name is Name.STATUS and len(f.value) < 40}
    skipped = {f.row for f in fields if f.name is Name.STATUS and skip_reason([f]) is not None}
    own_number = f"{entry.mark.label}."
    parts = [plain_title(entry.mark)]
    for row in entry.rows[1:]:
        line = document.lines[row]
        if row in skipped or (row in status and line.count(":") == 1):
            continue
        if document.prose[row]:
            if box := CHECKBOX.match(line):
                line = "- " + line[box.end() :].lstrip().removeprefix(own_number)
                line = line[: done.start()] if (done := _done_suffix(line)) else line
            line = " ".join(line.split())
        parts.append(line)
    return hashlib.sha256("\n".join(filter(None, parts)).encode(errors="replace")).hexdigest()


def _done_suffix(text: str) -> re.Match[str] | None:
    return _DONE_AFTER.search(text, max(0, len(text) - 90))
