"""Warnings about a plan that can be run, but perhaps not as its author meant."""

import re
from collections.abc import Iterator

from sdd.domain.plan_snapshot import PlannedTask
from sdd.plans.document import Markdown
from sdd.plans.fields import CODE_SPAN
from sdd.plans.model import Plan, Problem
from sdd.plans.outline import Outline

_PLACEHOLDER = re.compile(
    r"\b(?:TBD|TBC|NEEDS CLARIFICATION)\b|(?:^|[:(\[-] ?|\* )(?:TODO|FIXME)(?:$|[:)\]])|\?\?\?"
    r"|\b[Tt]o be (?:determined|decided)\b"
)
_HINT = re.compile(r"TB[DC]|NEEDS|TODO|FIXME|\?\?\?|o be de")


def lint(document: Markdown, outline: Outline, plan: Plan) -> Iterator[Problem]:
    first_use: dict[str, PlannedTask] = {}
    for task, entry in zip(plan.tasks, outline.entries, strict=True):
        first = first_use.setdefault(task.label.casefold(), task)
        if first is not task:
            repeat = f"task {task.label} repeats the id on line {first.line}"
            yield Problem("warning", task.line, f"{repeat}; it runs as {task.id}")
        if task.done:
            continue
        is_heading = document.lines[entry.rows.start].lstrip().startswith("#")
        if len(entry.rows) == 1 and (is_heading or not task.title):
            yield Problem("warning", task.line, f"task {task.id} is empty; say what it is to do")
        yield from _placeholders(document, task, entry.rows)


def _placeholders(document: Markdown, task: PlannedTask, rows: range) -> Iterator[Problem]:
    if not _HINT.search(document.text(rows)):
        return
    for row in rows:
        if match := _PLACEHOLDER.search(CODE_SPAN.sub("code", document.prose[row])):
            word = match[0].strip(" :()[]*-")
            yield Problem("warning", row + 1, f"task {task.id} has a placeholder: {word}")
