"""Decides whether the plan takes a task back. In doubt the task runs, with a warning."""

import re

from sdd.plans.document import Markdown
from sdd.plans.marks import Kind
from sdd.plans.model import Problem
from sdd.plans.outline import TaskSpan
from sdd.plans.progress import CHECKBOX
from sdd.plans.status import DROPPED, POSTPONED, REFUSED, StatedStatus

_WORD = rf"{DROPPED}|{POSTPONED}|future(?: work)?|later|post-mvp"
_TAG = re.compile(
    rf"[(\[]({_WORD})(?:(?:[:,;]| [—–-]| to | until )[^()\[\]]{{0,80}})?[)\]]"
    rf"|[—–-] \W{{0,4}}({_WORD})\W*$",
    re.IGNORECASE,
)
_SECTION = re.compile(
    rf"\W*(?:({DROPPED})|{POSTPONED})(?: (?:tasks|items|work))?(?: \(.*\))?\W*", re.IGNORECASE
)
_STRUCK = re.compile(r" *(?:T?[\d.]+ )?~~[^~]+~~ *(?:$|[(—–-])")


def withdrawal(
    document: Markdown, entry: TaskSpan, id: str, status: StatedStatus | None
) -> tuple[str | None, list[Problem]]:
    """The reason to skip an open task, if there is one, and what to warn of."""
    if status and status.skip is not None:
        if status.says_skipped:
            return status.skip, []
        return _skipped(status.row, id, status.skip, "its status says")
    if status and not status.is_own and status.says_skipped:
        return _in_doubt(status.row, id)
    start = entry.rows.start
    line = document.prose[start][:2000]
    if (box := CHECKBOX.match(line)) and _STRUCK.match(line, box.end()):
        message = f"task {id} is skipped, since it is struck out"
        return "struck out", [Problem("warning", start + 1, message)]
    if tag := _TAG.search(f"{entry.mark.before} {entry.mark.after}"[:2000]):
        # In "Load the scripts (deferred)", the word may be part of what to build.
        word, is_phase = tag[1] or tag[2], entry.mark.kind in (Kind.PHASE, Kind.GROUP_HEADING)
        if (is_phase and tag[1]) or word.isupper() or re.fullmatch(REFUSED, word, re.IGNORECASE):
            return _skipped(start, id, word, "its heading says")
        return _in_doubt(start, id)
    for heading in document.above(start):
        if heading.row != start and (heading != document.title or heading.level > 1):
            section = _SECTION.fullmatch(heading.text[:200])
            if section and section[1]:
                return _skipped(start, id, section[1], "it stands under")
            if section or _TAG.search(heading.text[:200]):
                return _in_doubt(heading.row, id)
    return None, []


def _skipped(row: int, id: str, word: str, since: str) -> tuple[str, list[Problem]]:
    return word, [Problem("warning", row + 1, f'task {id} is skipped, since {since} "{word}"')]


def _in_doubt(row: int, id: str) -> tuple[None, list[Problem]]:
    message = (
        f"this may or may not mean that task {id} is not wanted, so it will run; "
        'to leave it out, add "Status: skipped" to it'
    )
    return None, [Problem("warning", row + 1, message)]
