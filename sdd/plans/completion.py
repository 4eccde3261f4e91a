"""Decides whether a task is done. In doubt it is not, since a skipped task is never made up for."""

import re
from collections.abc import Iterator
from functools import cached_property

from sdd.plans.document import Markdown
from sdd.plans.done_elsewhere import done_elsewhere
from sdd.plans.done_hints import other_hints, own_hint
from sdd.plans.model import Problem
from sdd.plans.outline import TaskSpan
from sdd.plans.progress import box_rows, called_done, is_ticked, overview_rows
from sdd.plans.progress_log import LogItems, progress_log
from sdd.plans.status import StatedStatus
from sdd.plans.topics import Topic, topic_of

_SUBHEADING = re.compile(r"#+ +(.*)|\*\*([^*]{1,80})\*\*:?$|([A-Z][\w -]{1,40}):$")
_PREPARATION = re.compile(
    r"\b(?:planning|research\w*|investigat\w+|findings|discover\w+|looked up|pre-?req\w*"
    r"|pre-?(?:conditions?|flight|work|checks?|implementation)|assumptions|context|background"
    r"|current state|already|so far|decisions?|questions|dependencies|entry criteria)\b",
    re.IGNORECASE,
)
_RESULTS = re.compile(
    r"\b(?:tasks?|steps?|criteria|verif\w+|validat\w+|tests?|testing|deliverables?|checklist"
    r"|implement\w*|changes|acceptance|done|complet\w+|to-?do)\b",
    re.IGNORECASE,
)


class Completion:
    def __init__(self, document: Markdown, entries: list[TaskSpan], free: list[bool]) -> None:
        self._document, self._entries = document, entries
        self._overview = overview_rows(document, entries, free)
        self._log = progress_log(document, entries, free)
        self._free = free
        self._untracked: list[str] = []
        """The ids of the open tasks of which nothing says how far they are."""
        self.problems: list[Problem] = []

    @cached_property
    def _called_done(self) -> list[bool]:
        return called_done(self._document, self._entries)

    @cached_property
    def _done_elsewhere(self) -> set[int]:
        return done_elsewhere(self._document, self._entries, self._free, self._called_done)

    def rows_elsewhere(self, at: int) -> list[int]:
        """The checkboxes outside a task that belong to it."""
        overview = [self._overview[at]] if at in self._overview else []
        return sorted({*overview, *self._log.get(at, LogItems()).rows})

    def open_log_items(self, at: int) -> str:
        rows = self._log.get(at, LogItems()).rows
        document = self._document
        return "\n".join(document.source[row] for row in rows if not is_ticked(document, row))

    def is_done(self, at: int, id: str, status: StatedStatus | None) -> bool:
        done = self._seems_done(at, id, status)
        if done and status and status.is_open and status.skip is None:
            message = (
                f'task {id} looks done but its status is "{status.value[:40]}", so it will run; '
                'if it is done, write "Status: done"'
            )
            self.problems.append(Problem("warning", status.row + 1, message))
            return False
        return done

    def _seems_done(self, at: int, id: str, status: StatedStatus | None) -> bool:
        document, entry, log = self._document, self._entries[at], self._log.get(at, LogItems())
        is_called = self._called_done[at] or bool(status and status.is_done)
        is_called |= at in self._done_elsewhere
        if entry.done is not None:
            return entry.done or is_called
        stand_for_it = [*log.finishing, *([self._overview[at]] if at in self._overview else [])]
        is_called |= any(is_ticked(document, row) for row in stand_for_it)
        own = box_rows(document, entry)
        boxes = [*own, *self.rows_elsewhere(at)]
        if not all(is_ticked(document, row) for row in boxes):
            if is_called:
                message = f"task {id} is marked as done but has unticked items, so it will run"
                self.problems.append(Problem("warning", entry.rows.start + 1, message))
            return False
        if is_called or any(_finishing(document, entry, own)):
            return True
        sign = boxes[0] if boxes else own_hint(document, entry)
        if sign is not None:
            message = (
                f"this may or may not mean that task {id} is done, so it will run; "
                'if it is done, add "Status: done" to it'
            )
            self.problems.append(Problem("warning", sign + 1, message))
        if not boxes and sign is None:
            self._untracked.append(id)
        return False

    def doubts(self, done: int) -> Iterator[Problem]:
        """After `is_done`: warns if the plan reports more finished work than `done` tasks."""
        if not self._untracked:
            return
        owned = {row for at in range(len(self._entries)) for row in self.rows_elsewhere(at)}
        rows = [row for row in other_hints(self._document, self._free) if row not in owned]
        if len(rows) > done:
            message = (
                f"this reports finished work, but task {self._untracked[0]} is not marked, so it "
                'will run; add "Status: done" to each task that is done'
            )
            yield Problem("warning", rows[done] + 1, message)


def _finishing(document: Markdown, entry: TaskSpan, boxes: list[int]) -> Iterator[int]:
    """The ticks that are about the task's work, and not about what was done before it."""
    if not boxes:
        return
    matches = ((row, _SUBHEADING.match(document.prose[row])) for row in entry.rows[1:])
    parts = [(row, found[found.lastindex or 0]) for row, found in matches if found]
    later = (name for row, name in parts if row > boxes[-1])
    work_follows = any(topic_of(name) in (Topic.WORK, Topic.TASKS) for name in later)
    for box in boxes:
        name = next((name for row, name in reversed(parts) if row < box), "")
        if not _PREPARATION.search(name) and not (
            name and work_follows and not _RESULTS.search(name)
        ):
            yield box
