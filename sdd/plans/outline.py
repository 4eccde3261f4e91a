"""The row ranges of a plan's tasks, and the headings that group them."""

import re
from dataclasses import dataclass, field, replace

from sdd.plans.document import Heading, Markdown
from sdd.plans.marks import Kind, Mark
from sdd.plans.model import Problem

_BOLD_LEAD = re.compile(r" *\*\*([^*]{1,80}?)(?::\*\*|\*\*(?::| [—–-])) ")


@dataclass(frozen=True)
class TaskSpan:
    mark: Mark
    rows: range
    notes: str = ""
    """What the plan says about this task somewhere else."""
    note_rows: tuple[int, ...] = ()
    title: str = ""
    """A shorter one than the mark's."""
    files: tuple[str, ...] = ()
    done: bool | None = None
    """Set by a dialect in which checkboxes say nothing about it."""


@dataclass(frozen=True)
class Outline:
    dialect: str
    entries: list[TaskSpan]
    siblings: tuple[str, ...] = ()
    terse: bool = False
    """A task is one sentence, which names its files and dependencies in passing."""
    guessed: bool = False
    """The plan is in no fixed format, so the real tasks may be elsewhere in it."""
    parallel: frozenset[int] | None = None
    """The positions of the tasks that may run in parallel, if the dialect marks them."""
    problems: tuple[Problem, ...] = ()
    """Warnings about what the dialect had to guess."""
    ids: list[str] | None = None
    """Those that a reading gives the tasks, in place of their labels."""


@dataclass
class Group:
    """A heading above some of the tasks: a phase, a chunk, a user story."""

    heading: Heading
    mark: Mark | None
    members: list[int] = field(default_factory=list)


def entries_until(document: Markdown, marks: list[Mark], ends: list[int]) -> list[TaskSpan]:
    """Each mark with its rows, up to its own end or the next mark, so that none overlap."""
    starts = [*(mark.row for mark in marks[1:]), len(document.lines)]
    return [
        TaskSpan(mark, document.trimmed(mark.row, min(end, following)))
        for mark, end, following in zip(marks, ends, starts, strict=False)
    ]


def sections(document: Markdown, marks: list[Mark]) -> list[TaskSpan]:
    return entries_until(document, marks, [document.section_end(m.row, m.level) for m in marks])


def up_to_headings(document: Markdown, marks: list[Mark]) -> list[TaskSpan]:
    """For marks that are list items or plain lines, which any heading ends."""
    return entries_until(document, marks, [document.section_end(mark.row) for mark in marks])


def with_notes(document: Markdown, entry: TaskSpan, notes: list[range]) -> TaskSpan:
    rows = tuple(row for note in notes for row in note)
    return replace(entry, notes="\n\n".join(map(document.text, notes)), note_rows=rows)


def with_short_titles(entries: list[TaskSpan]) -> list[TaskSpan]:
    """`**Theme**: add a file` is titled "Theme", if every item has such a name of its own."""
    matches = (_BOLD_LEAD.match(entry.mark.after) for entry in entries)
    leads = [found[1] for found in matches if found]
    if len(set(leads)) < len(entries):
        return entries
    return [replace(entry, title=lead) for entry, lead in zip(entries, leads, strict=True)]


def rival_series(row: int, chosen: int) -> Problem:
    message = (
        f"this is context and is not run; the tasks are the series from line {chosen + 1}. "
        'To choose, head each task "Task 1: …"'
    )
    return Problem("warning", row + 1, message)


def size(entries: list[TaskSpan]) -> int:
    return sum(len(entry.rows) for entry in entries)


def outside(document: Markdown, entries: list[TaskSpan]) -> list[bool]:
    """For each row, whether it belongs to no task."""
    free = [True] * len(document.lines)
    for entry in entries:
        free[entry.rows.start : entry.rows.stop] = [False] * len(entry.rows)
    return free


def find_groups(document: Markdown, entries: list[TaskSpan], free: list[bool]) -> list[Group]:
    """The groups in document order. A heading above all tasks counts only if it is a phase."""
    marks = {mark.row: mark for mark in document.marks}
    headings = document.heading_at
    positions = {entry.rows.start: at for at, entry in enumerate(entries)}
    groups: list[Group] = []
    above: list[Group] = []
    for row in sorted({*(row for row in headings if free[row]), *positions}):
        if heading := headings.get(row):
            above = [group for group in above if group.heading.level < heading.level]
        if row in positions:
            for group in above:
                group.members.append(positions[row])
        else:
            groups.append(Group(headings[row], marks.get(row)))
            above.append(groups[-1])
    return [
        group
        for group in groups
        if 0 < len(group.members) < len(entries)
        or (group.mark and group.mark.kind is Kind.PHASE and group.heading.level > 1)
    ]
