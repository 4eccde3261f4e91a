"""Decides whether the plan takes a task back. Such a task is skipped, with a warning."""

import re

from sdd.plans.document import Markdown, cells
from sdd.plans.model import Problem
from sdd.plans.outline import TaskSpan
from sdd.plans.progress import CHECKBOX
from sdd.plans.status import DROPPED, POSTPONED, StatedStatus

_WORD = rf"{DROPPED}|{POSTPONED}"
_TAG = re.compile(
    rf"[(\[]\W{{0,4}}({_WORD}|future(?: work)?|later|post-mvp)"
    r"(?:(?:[:,;]| [—–-]| to | until )[^()\[\]]{0,80})?\W{0,2}[)\]]"
    rf"|[—–-] \W{{0,4}}({_WORD})\W*$",
    re.IGNORECASE,
)
_ALONE = re.compile(rf"\W*({_WORD})(?: (?:tasks|items|work))?(?: \(.*\))?\W*", re.IGNORECASE)
_STRUCK = re.compile(r" *(?:T?[\d.]+ )?~~[^~]+~~ *(?:$|[(—–-])")


def withdrawal(
    document: Markdown, entry: TaskSpan, id: str, status: StatedStatus | None
) -> tuple[str | None, list[Problem]]:
    """The reason to skip an open task, if there is one, and what to warn of."""

    def skipped(row: int, reason: str, since: str) -> tuple[str, list[Problem]]:
        return reason, [Problem("warning", row + 1, f"task {id} is skipped, since {since}")]

    if status and status.skip is not None:
        if status.says_skipped:
            return status.skip, []
        return skipped(status.row, status.skip, f'its status says "{status.skip}"')
    start = entry.rows.start
    line = document.lines[start][:2000]
    if (box := CHECKBOX.match(line)) and _STRUCK.match(line, box.end()):
        return skipped(start, "struck out", "it is struck out")
    title = f"{entry.mark.before} {entry.mark.after}"[:2000]
    if tag := _TAG.search(title) or next(filter(None, map(_ALONE.fullmatch, cells(line))), None):
        word = tag[tag.lastindex or 0]
        return skipped(start, word, f'it is marked "{word}"')
    for heading in document.above(start):
        is_section = heading.row != start and (heading != document.title or heading.level > 1)
        text = heading.text[:200]
        if is_section and (tag := _ALONE.fullmatch(text) or _TAG.search(text)):
            word = tag[tag.lastindex or 0]
            return skipped(start, word, f'it stands under "{text}"')
    if status and not status.is_own and status.says_skipped:
        message = f"this may be a value that task {id} lists and not its status, so it will run"
        return None, [Problem("warning", status.row + 1, message)]
    return None, []
