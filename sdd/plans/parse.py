"""Parses a text into a Plan. Faults in the text are returned as Problems, never raised."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from sdd.domain.reading import MAX_TASKS
from sdd.domain.results import ReadTask
from sdd.plans.data.lists import DataPlan, find_data
from sdd.plans.data.nodes import BadData
from sdd.plans.data.plan import read_data, with_body
from sdd.plans.dialects import (
    conductor,
    copilot,
    execplan,
    headings,
    kiro,
    lines,
    openspec,
    speckit,
    tags,
)
from sdd.plans.document import Markdown, document_of, read_document, split_lines
from sdd.plans.fences import FENCE
from sdd.plans.guess import guess
from sdd.plans.links import only_link
from sdd.plans.lint import lint
from sdd.plans.marks import Kind, Mark, find_marks
from sdd.plans.model import Plan, Problem
from sdd.plans.omissions import left_out
from sdd.plans.outline import Outline, find_groups, outside
from sdd.plans.preamble import read_preamble
from sdd.plans.reading import outline_of
from sdd.plans.tasks import read_tasks

MAX_ENTRIES = 100_000
"""Parsing takes time for each, so this limit keeps the refusal of a huge plan quick."""
_ENTRY = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)]|#+) |<task\b|[\[,]\s*+\{", re.MULTILINE)

# The first dialect that finds tasks wins, so the most explicit forms come first.
DIALECTS = (
    tags.read,
    headings.read,
    speckit.read,
    headings.read_title,
    lines.read,
    conductor.read,
    copilot.read,
    kiro.read,
    openspec.read,
    execplan.read,
    guess,
)

TOO_MANY = f"the plan is over the limit of {MAX_TASKS:,} tasks; split it"
TOO_LONG = (
    f"the plan is over the limit of {MAX_TASKS:,} tasks, or of {MAX_ENTRIES:,} headings and list "
    "items; split it"
)
NO_TASKS = """no tasks found; start each task in one of these ways, outside code fences:
  ### Task 1: Title        any heading level; also Iteration 1, Task 2a, Task 1.1, T1
  **Task 1: Title**        or - [ ] Task 1: Title
  - [ ] Title              a checklist
  or as spec-kit, Kiro, OpenSpec, GSD, Conductor, Copilot, Cursor, Ralph or Task Master write it"""


def parse_plan(text: str, reading: Sequence[ReadTask] = ()) -> Plan:
    """With a `reading`, its ranges are the tasks, and the rules say only what is in each."""
    if next(islice(_ENTRY.finditer(text), MAX_ENTRIES, None), None):
        return _error_plan(TOO_LONG)
    try:
        data = None if reading else find_data(text)
    except BadData as error:
        return _error_plan(error.message, error.line)
    plan = _from_data(text, data) if data else _from_markdown(text, reading)
    return replace(plan, problems=_in_order(plan.problems))


def _from_data(text: str, data: DataPlan) -> Plan:
    if not data.records:
        return replace(_error_plan(NO_TASKS), lacks_tasks=True)
    if len(data.records) > MAX_TASKS:
        return _error_plan(TOO_MANY)
    plan = read_data(text, data)
    if data.body_row is not None:
        body = split_lines(text)[0][data.body_row :]
        document = document_of("\n".join([""] * data.body_row + body))
        plan = with_body(plan, document, find_outline(document))
    return plan


def _from_markdown(text: str, reading: Sequence[ReadTask]) -> Plan:
    source, plain = split_lines(text)
    unread = find_marks(plain)
    marks = list(islice(unread, 10 * MAX_TASKS))
    if _clearly_too_many(plain, marks):
        return _error_plan(TOO_MANY)
    marks += unread
    document = read_document(source, plain, marks)
    outline = find_outline(document, reading)
    if outline is None:
        plan = replace(_error_plan(NO_TASKS), lacks_tasks=True, guessed=True)
        plan = replace(plan, needs_reader=_has_structure(document))
    elif len(outline.entries) > MAX_TASKS:
        return _error_plan(TOO_MANY)
    else:
        plan = _plan(document, outline, marks)
    links = [task.link for task in plan.tasks]
    if plan.guessed or reading:  # a reading may make a task of any line
        links += (only_link([line]) for line in document.prose)
    return replace(plan, links=tuple(dict.fromkeys(filter(None, links))))


def _has_structure(document: Markdown) -> bool:
    """Whether it has a list, a table or a second heading."""
    others = (row for row in range(len(document.lines)) if row not in document.heading_at)
    return len(document.headings) > 1 or any(map(document.starts_block, others))


def find_outline(document: Markdown, reading: Sequence[ReadTask] = ()) -> Outline | None:
    by_rules = next(filter(None, (read(document) for read in DIALECTS)), None)
    return outline_of(document, reading, by_rules) if reading else by_rules


def _plan(document: Markdown, outline: Outline, marks: list[Mark]) -> Plan:
    free = outside(document, outline.entries)
    groups = find_groups(document, outline.entries, free)
    tasks, task_problems = read_tasks(document, outline, groups, free)
    plan = read_preamble(document, outline, groups, free)
    plan = replace(plan, tasks=tasks, guessed=outline.guessed)
    problems = [
        *document.problems,
        *outline.problems,
        *plan.problems,
        *task_problems,
        *left_out(document, outline, marks, groups, free),
        *lint(document, outline, plan),
    ]
    return replace(plan, problems=tuple(problems))


def _in_order(problems: tuple[Problem, ...]) -> tuple[Problem, ...]:
    return tuple(sorted(dict.fromkeys(problems), key=lambda problem: problem.line or math.inf))


def _clearly_too_many(plain: list[str], marks: list[Mark]) -> bool:
    """Counts tasks without the Markdown parser, so that an oversized plan is refused quickly."""
    if len(marks) <= MAX_TASKS:
        return False
    fenced, opening = [], ""
    for line in plain[: marks[-1].row + 1]:
        if fence := FENCE.match(line):
            closes = opening and fence[1].startswith(opening) and not fence[2]
            opening = "" if closes else opening or fence[1]
        fenced.append(bool(opening))
    counts = Counter((mark.kind, mark.level) for mark in marks if not fenced[mark.row])
    most_explicit = min(counts, key=lambda key: (list(Kind).index(key[0]), key[1]), default=None)
    return (
        most_explicit is not None
        and most_explicit[0] is not Kind.SUBITEM
        and counts[most_explicit] > MAX_TASKS
    )


def _error_plan(message: str, line: int | None = None) -> Plan:
    return Plan("", "none", (), problems=(Problem("error", line, message),))
