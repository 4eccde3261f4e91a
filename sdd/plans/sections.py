"""Decides where each part of a plan that is no task goes."""

import re
from collections.abc import Iterator
from itertools import groupby

from sdd.plans.document import Markdown
from sdd.plans.fields import Field, Name
from sdd.plans.model import PlanSection, Use
from sdd.plans.outline import Group, Outline
from sdd.plans.topics import Topic, topic_of

# A section may also start without a heading.
_TAG = re.compile(r"<(\w[\w-]*)>")
_LABEL = re.compile(r"\*\*([^*]{1,80})\*\*|(Plan complete)\b")
_WRAPPER = re.compile(r" *(?:</?tasks>|</?details>)$")
_FIELD_USES: dict[Name, Use] = {Name.CONSTRAINTS: "constraints", Name.CHECKS: "checks"}


def find_uses(
    document: Markdown, outline: Outline, groups: list[Group], free: list[bool], fields: list[Field]
) -> Iterator[tuple[int, str, Use]]:
    """Yields each row outside the tasks, with the title of its section and its use."""
    first = first_row(outline, groups)
    grouping = {group.heading.row for group in groups if group.members}
    notes = {row for entry in outline.entries for row in entry.note_rows}
    taken = _field_uses(fields)
    for rows, title, topics in _parts(document, free):
        above = document.above(rows.start)[:1]
        use: Use = "rules"
        if rows.start < first:
            use = "context"
        elif rows.start in notes or (above and above[0].row in grouping):
            use = "phase"
        elif Topic.PROCESS in topics or _is_spec_kit_advice(document, outline, rows.start):
            use = "none"
        for row in rows:
            yield row, title, taken.get(row, use)


def body_uses(document: Markdown, fields: list[Field]) -> Iterator[tuple[int, str, Use]]:
    """Like `find_uses`, for a document whose tasks are in its front matter."""
    taken = _field_uses(fields)
    for rows, title, topics in _parts(document, [True] * len(document.lines)):
        use: Use = "none" if Topic.PROCESS in topics else "rules"
        yield from ((row, title, taken.get(row, use)) for row in rows)


def _field_uses(fields: list[Field]) -> dict[int, Use]:
    return {
        row: _FIELD_USES[field.name]
        for field in fields
        if field.name in _FIELD_USES
        for row in range(field.row, max(field.row + 1, field.body.stop))
    }


def first_row(outline: Outline, groups: list[Group]) -> int:
    """Where the tasks, or the phases that hold them, begin."""
    return min([outline.entries[0].rows.start, *(g.heading.row for g in groups if g.members)])


def sections_of(
    document: Markdown, uses: list[tuple[int, str, Use]], dependency_rows: set[int]
) -> tuple[PlanSection, ...]:
    """A subsection that goes where its section goes is not listed."""
    sections: list[PlanSection] = []
    level, previous = 0, -2
    for (title, use, _), run in groupby(
        enumerate(uses), lambda pair: (pair[1][1], pair[1][2], pair[1][0] - pair[0])
    ):
        found = [row for _, (row, _, _) in run]
        rows = document.trimmed(found[0], found[-1] + 1)
        above = document.above(found[0])[:1]
        depth = above[0].level if above and above[0].row == found[0] else 0
        read = not dependency_rows.isdisjoint(rows)
        last = sections[-1] if sections and previous + 1 == found[0] else None
        if last and last.use == use and 1 < level < depth:
            end = rows.stop if rows else last.end_line
            sections[-1] = PlanSection(last.title, last.line, end, use, last.dependencies or read)
        elif rows:
            sections.append(PlanSection(title, rows.start + 1, rows.stop, use, read))
            level = depth
        previous = found[-1]
    return tuple(sections)


def _parts(document: Markdown, free: list[bool]) -> Iterator[tuple[range, str, list[Topic]]]:
    """Divides the rows outside the tasks wherever a section starts."""
    headings = document.heading_at
    start, title, topics = None, "", list[Topic]()
    # Not `prose`: a fence that a GSD task leaves open ends with the task.
    quoted = {row for first, rows in document.fences.items() if free[first] for row in rows}
    for row, written in enumerate([*document.lines, ""]):
        line = "" if row in quoted else written
        is_text = row < len(free) and free[row] and not _WRAPPER.match(line)
        own = _own_section(line) if is_text else None
        if start is not None and (not is_text or own or row in headings):
            yield range(start, row), title, topics
            start = None
        if is_text and start is None:
            start, above = row, document.above(row)
            title, topics = own or (above[0].text if above else "", document.topics(row))


def _own_section(line: str) -> tuple[str, list[Topic]] | None:
    if tag := _TAG.match(line):  # GSD's <output> tells its own executor where to report
        return tag[0], [Topic.PROCESS if tag[1] == "output" else topic_of(tag[1])]
    label = _LABEL.match(line)
    if label and topic_of(name := label[1] or label[2]) is Topic.PROCESS:
        return name, [Topic.PROCESS]
    return None


def _is_spec_kit_advice(document: Markdown, outline: Outline, row: int) -> bool:
    """Its template ends with advice on staffing and order, which is the controller's business."""
    return outline.parallel is not None and any(
        heading.text.lower().startswith(("implementation strategy", "dependencies"))
        for heading in document.above(row)
    )
