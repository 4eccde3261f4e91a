"""Reads a `Progress` section whose items tick off tasks that are described elsewhere."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sdd.plans.document import Markdown
from sdd.plans.marks import NUMBER, PHASE_WORDS, STEP_WORDS, TASK_WORDS, ordinal
from sdd.plans.outline import TaskSpan
from sdd.plans.progress import CHECKBOX, without_date
from sdd.plans.topics import Topic

_NAME = re.compile(
    rf"\b(?:(?P<word>(?i:{TASK_WORDS}|{PHASE_WORDS}|{STEP_WORDS})) |(?P<short>[MP])(?=\d))"
    rf"(?P<label>{NUMBER}|[A-Z]\b)"
)
_FINISHED = r"complete[d]?|finished|implemented|done|delivered|landed|shipped"
_BEFORE = re.compile(rf"\W*(?:(?:{_FINISHED}):? )?\W*", re.IGNORECASE)
_AFTER = re.compile(rf"[*_]*(?:$|[:.]| ?[—–(]| - | (?:is )?(?:{_FINISHED})\b)", re.IGNORECASE)
_UNFINISHED = re.compile(
    r"\b(?:start(?:ed)?|beg[au]n|part(?:ial(?:ly)?|ly)?|remain(?:s|ing)|in progress|drafted|planned"
    r"|scoped|designed|researched|pending|deferred|blocked|not yet|wip)\b",
    re.IGNORECASE,
)


@dataclass
class LogItems:
    """The rows of the checkboxes that speak of one task."""

    rows: list[int] = field(default_factory=list)
    finishing: list[int] = field(default_factory=list)
    """Those whose tick says that the task is done, and not only that it was worked on."""


def _log_rows(document: Markdown, free: list[bool]) -> list[int]:
    rows = (
        row
        for heading in document.headings
        if free[heading.row] and document.topics(heading.row)[:1] == [Topic.PROGRESS]
        for row in range(heading.row, document.section_end(heading.row, heading.level))
        if free[row]
    )
    return list(dict.fromkeys(rows))


def progress_log(
    document: Markdown, entries: list[TaskSpan], free: list[bool]
) -> dict[int, LogItems]:
    """By the position of the task."""
    rows = [row for row in _log_rows(document, free) if CHECKBOX.match(document.prose[row])]
    positions = _positions(document, entries) if rows else {}
    found: dict[int, LogItems] = defaultdict(LogItems)
    outer, outer_task = range(0), None
    for row in rows:
        text = without_date(CHECKBOX.sub("", document.prose[row], count=1).strip())
        if row in outer:
            at, finishes = outer_task, False
        else:
            at, finishes = _task_named(document.above(row)[0].text, positions)
            if at is None:
                at, finishes = _task_named(text, positions)
            outer, outer_task = document.item_at(row), at
        if at is not None:
            found[at].rows.append(row)
            if finishes and not _UNFINISHED.search(document.text(outer)):
                found[at].finishing.append(row)
    return dict(found)


_Key = tuple[str, tuple[str, ...]]


def _key(name: re.Match[str]) -> _Key:
    """`M1` and `Milestone 1` are the same."""
    return (name["word"] or name["short"])[0].lower(), ordinal(name["label"])


def names_in(lines: Iterable[str]) -> set[_Key]:
    """The milestones, phases, steps and tasks that these lines speak of."""
    return {_key(name) for line in lines for name in _NAME.finditer(line[:1000])}


def _positions(document: Markdown, entries: list[TaskSpan]) -> dict[_Key, int]:
    """A name that two tasks share names neither."""
    named = defaultdict(list)
    for at, entry in enumerate(entries):
        if name := _NAME.search(document.lines[entry.rows.start][:200]):
            named[_key(name)].append(at)
    return {key: same[0] for key, same in named.items() if len(same) == 1}


def _task_named(text: str, positions: dict[_Key, int]) -> tuple[int | None, bool]:
    """The task that an item speaks of, and whether it stands for the whole task."""
    names = list(_NAME.finditer(text[:1000]))
    if names and _BEFORE.fullmatch(text, 0, names[0].start()):
        return positions.get(_key(names[0])), _AFTER.match(text, names[0].end()) is not None
    keys = set(map(_key, names))
    return (positions.get(keys.pop()) if len(keys) == 1 else None), False
