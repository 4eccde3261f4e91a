"""Detects whether a task is marked as done, and fingerprints its text without those marks."""

import hashlib
import re

from sdd.plans.document import Markdown
from sdd.plans.fields import Field, Name
from sdd.plans.marks import BOX, BULLET, Kind, Mark, heading_mark
from sdd.plans.outline import TaskSpan
from sdd.plans.status import DAY, DONE, TICK, StatedStatus

CHECKBOX = re.compile(
    rf" *(?:> )?{BULLET} +(?:\d{{1,8}}[.)] +)?(?P<box>{BOX})(?![(\[])(?P<optional>\\?\*(?= ))?"
)
TICKED = ("[x]", "[X]", "[✓]", "[✔]")
_DONE_AFTER = re.compile(
    rf"(?:{TICK} ?[*(\[]{{0,2}}(?:(?i:{DONE})[*)\]]{{0,2}}(?: \([^()]{{0,60}}\))?)?"
    rf"|[_*]?[(\[（](?:{TICK} ?)?(?i:(?:{DONE})(?:[:,]?(?: on)? {DAY})?|x)[)\]）]_?(?: ?{TICK})?"
    rf"|[—–-] \**(?:DONE|COMPLETED?)\**(?: ?{TICK})?)\**$"
)
_DONE_BEFORE = re.compile(rf"{TICK}|\[(?:x|{DONE})\]|~~|:white_check_mark:", re.IGNORECASE)
_DONE_FIRST = re.compile(rf"\**(?:{TICK}|\[(?:{DONE})(?: {DAY})?\]:?)\** +", re.IGNORECASE)
_DONE_ON = re.compile(
    rf" *(?:[-*+] )?\*\*(?:{DONE})(?: on)?(?::\*\*|\*\*:) {DAY}\.?$", re.IGNORECASE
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
    title = (
        title[lead.end() :] if (lead := _DONE_FIRST.match(title)) and "*" not in lead[0] else title
    )
    done = done_suffix(title)
    return title[: done.start()].rstrip(" —–-") if done else title


def called_done(document: Markdown, entries: list[TaskSpan]) -> list[bool]:
    """For each task, whether its title or a line such as `**Completed:** 2025-01-03` says so.

    A leading ✅ may be an ornament: beside emoji such as 🔧 or 📦, or in front of every title.
    """
    marks = [entry.mark for entry in entries]
    ornaments = any(_ORNAMENT.search(mark.before) for mark in marks)
    leads = [_DONE_FIRST.match(mark.title) for mark in marks]
    ticks_count = not all(leads) and not any(_ORNAMENT.match(mark.title) for mark in marks)
    return [
        bool(
            done_suffix(entry.mark.title)
            or (not ornaments and _DONE_BEFORE.search(entry.mark.before))
            or (lead and (ticks_count or "[" in lead[0]))
            or _is_dated(document, entry)
        )
        for entry, lead in zip(entries, leads, strict=True)
    ]


def _is_dated(document: Markdown, entry: TaskSpan) -> bool:
    """Below a subheading, the date may be that of one part."""
    rows = range(entry.rows.start, min(entry.rows.stop, document.section_end(entry.rows.start)))
    return any(_DONE_ON.match(document.prose[row]) for row in rows)


def overview_rows(document: Markdown, entries: list[TaskSpan], free: list[bool]) -> dict[int, int]:
    """Maps a task's position to its row in an overview list, such as `- [x] Step 1: Title`."""
    listed = {}
    for row, line in enumerate(document.prose):
        if free[row] and (box := CHECKBOX.match(line)):
            mark = heading_mark(row, 0, line[box.end() :].strip())
            listed.update({_key(mark): row} if mark else {})
    keys = (_key(entry.mark) for entry in entries) if listed else ()
    return {at: listed[key] for at, key in enumerate(keys) if key in listed}


def _key(mark: Mark) -> tuple[Kind, str, str]:
    return mark.kind, mark.label, plain_title(mark).casefold()


def box_rows(document: Markdown, entry: TaskSpan) -> list[int]:
    """The rows that start with a checkbox. Kiro's optional sub-items, `[ ]*`, are left out."""
    boxes = ((row, CHECKBOX.match(document.prose[row])) for row in entry.rows)
    return [row for row, box in boxes if box and (row == entry.rows.start or not box["optional"])]


def is_ticked(document: Markdown, row: int) -> bool:
    box = CHECKBOX.match(document.prose[row])
    return box is not None and box["box"] in TICKED


def _only_tracks(document: Markdown, status: StatedStatus) -> bool:
    """Whether its line says nothing of what to build."""
    is_short = len(status.value) < 40 and document.lines[status.row].count(":") == 1
    return is_short or (status.says_skipped and status.skip is not None)


def fingerprint(document: Markdown, entry: TaskSpan, fields: list[Field]) -> str:
    stated = (StatedStatus(f.row, f.value) for f in fields if f.name is Name.STATUS)
    status = {status.row for status in stated if _only_tracks(document, status)}
    own_number = f"{entry.mark.label}."
    parts = [plain_title(entry.mark)]
    for row in entry.rows[1:]:
        line = document.lines[row]
        if row in status:
            continue
        if document.prose[row]:
            if box := CHECKBOX.match(line):
                line = "- " + line[box.end() :].lstrip().removeprefix(own_number)
                line = line[: done.start()] if (done := done_suffix(line)) else line
            line = " ".join(line.split())
        parts.append(line)
    return hashlib.sha256("\n".join(filter(None, parts)).encode(errors="replace")).hexdigest()


def done_suffix(text: str) -> re.Match[str] | None:
    return _DONE_AFTER.search(text, max(0, len(text) - 90))
