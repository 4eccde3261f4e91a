"""Plans whose tasks are headings: `### Task 1: Title`."""

from collections import defaultdict
from dataclasses import replace

from sdd.plans.document import Markdown
from sdd.plans.marks import Kind, Mark, ordinal
from sdd.plans.outline import Outline, TaskSpan, outside, sections, with_notes


def read(document: Markdown) -> Outline | None:
    """Reads `Task` headings, or else `Iteration` (which may also group tasks) or `T1` headings."""
    for kind in (Kind.TASK, Kind.ITERATION, Kind.T_HEADING):
        entries = headed(document, kind)
        if entries and not _beside_checklist(document, entries):
            return Outline("task headings", entries)
    return None


def _beside_checklist(document: Markdown, entries: list[TaskSpan]) -> bool:
    """Whether these headings only group, or remark on, a longer list of `T001` items."""
    items = document.of_kind(Kind.T_ITEM)
    if items and entries[0].mark.kind is not Kind.ITERATION:
        free = outside(document, entries)
        items = [item for item in items if free[item.row]]
    return len(items) > len(entries)


def read_title(document: Markdown) -> Outline | None:
    """Reads a file that is a single task, named in its title."""
    entries = sections(document, document.of_kind(Kind.TASK)[:1])
    return Outline("task headings", entries) if entries else None


def read_short_title(document: Markdown) -> Outline | None:
    """Like `read_title`, for `# T3: Title`. Without the separator, `T5` may be any name."""
    marks = [mark for mark in document.of_kind(Kind.T_HEADING)[:1] if mark.has_separator]
    return Outline("task headings", sections(document, marks)) if marks else None


def headed(document: Markdown, kind: Kind) -> list[TaskSpan]:
    marks = _outermost(document, _without_title(document, document.of_kind(kind)))
    marks = sorted([*marks, *_extras(document, kind, marks)], key=lambda mark: mark.row)
    titled = {ordinal(mark.label) for mark in marks if mark.has_separator}
    tasks: list[TaskSpan] = []
    notes = defaultdict(list)
    for entry in sections(document, marks):
        number = ordinal(entry.mark.label)
        # Beside `Task 1: Parse`, the heading `Task 1 notes` is about that task.
        if number in titled and entry.mark.title and not entry.mark.is_titled:
            notes[number].append(entry.rows)
        else:
            tasks.append(entry)
    if not notes:
        return tasks
    return [with_notes(document, task, notes[ordinal(task.mark.label)]) for task in tasks]


def _extras(document: Markdown, kind: Kind, marks: list[Mark]) -> list[Mark]:
    """`Final task` and `Tasks 5-7` headings, unless they overlap or repeat other tasks."""
    extras = [mark for mark in document.of_kind(Kind.EXTRA) if mark.joins is kind]
    if not extras or not marks:
        return []
    free = outside(document, sections(document, marks))
    numbers = {ordinal(mark.label)[0] for mark in marks}
    return [
        replace(entry.mark, kind=kind)
        for entry in sections(document, extras)
        if all(free[row] for row in entry.rows) and ordinal(entry.mark.label)[0] not in numbers
    ]


def _without_title(document: Markdown, marks: list[Mark]) -> list[Mark]:
    """Drops a file title such as `# Phase 2: Search`, unless other level-1 marks follow."""
    if not marks or marks[0].level != 1 or document.headings[0].row != marks[0].row:
        return marks
    return marks if any(mark.level == 1 for mark in marks[1:]) else marks[1:]


def _outermost(document: Markdown, marks: list[Mark]) -> list[Mark]:
    """`Task 2.1` under `Task 2` is part of it; `Task 3` there is a task at the wrong level."""
    kept: list[Mark] = []
    end = 0
    for mark in marks:
        if mark.row < end:
            parent = ordinal(kept[-1].label)
            if ordinal(mark.label)[: len(parent)] == parent:
                continue
        kept.append(mark)
        end = document.section_end(mark.row, mark.level)
    return kept
