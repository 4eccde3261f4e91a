"""Conductor's plan.md: `- [ ] Task: Title`, under phases. Only its own tick finishes a task."""

import re

from sdd.plans.checklist import checkboxes
from sdd.plans.document import Markdown, indent
from sdd.plans.marks import BOX, BULLET, Kind, Mark
from sdd.plans.outline import Outline, TaskSpan
from sdd.plans.progress import is_ticked

SIBLINGS = ("spec.md",)
_TASK = re.compile(rf" *{BULLET} +{BOX} +\**Task\**:(.*)", re.IGNORECASE)
# Conductor adds the commit when it ticks a task. A hash has a digit, unlike "defaced".
_COMMIT = re.compile(
    r" +(?:- |<!-- )?[(\[`]{0,2}(?:commit:? )?(?=[a-f]*\d)[\da-f]{7,40}[)\]`]{0,2}(?: -->)?$"
)


def read(document: Markdown) -> Outline | None:
    entries: list[TaskSpan] = []
    items = checkboxes(document)
    for rows in items:
        line = document.prose[rows.start]
        if task := _TASK.match(line):
            done = is_ticked(document, rows.start)
            title = _COMMIT.sub("", task[1]) if done else task[1]
            mark = Mark(rows.start, Kind.ITEM, indent(line), str(len(entries) + 1), "", title)
            entries.append(TaskSpan(mark, rows, done=done))
    return Outline("Conductor", entries, SIBLINGS) if len(entries) * 2 > len(items) else None
