"""An ExecPlan: the work is told in prose or milestones, and ticked off under `Progress`."""

import re

from sdd.plans.checklist import as_tasks, checkboxes
from sdd.plans.dialects.headings import headed
from sdd.plans.document import Markdown
from sdd.plans.marks import Kind
from sdd.plans.model import Problem
from sdd.plans.outline import Outline
from sdd.plans.progress import is_ticked
from sdd.plans.progress_log import names_in
from sdd.plans.topics import Topic

_OWN_HEADING = re.compile(r"\W*(?:plan of work|concrete steps|decision log)", re.IGNORECASE)


def read(document: Markdown) -> Outline | None:
    if not any(_OWN_HEADING.match(heading.text) for heading in document.headings):
        return None

    def is_logged(row: int) -> bool:
        return Topic.PROGRESS in document.topics(row)

    items = [rows for rows in checkboxes(document) if is_logged(rows.start)]
    if not items:
        return None
    ticks = [is_ticked(document, rows.start) for rows in items]
    told = names_in(heading.text for heading in document.headings if not is_logged(heading.row))
    log_rows = (row for rows in items for row in (document.above(rows.start)[0].row, rows.start))
    # Ticks that name no milestone would finish none, and finished work would be done again.
    if told and (told & names_in(document.prose[row] for row in log_rows) or not any(ticks)):
        milestones = [e for e in headed(document, Kind.PHASE) if not is_logged(e.rows.start)]
        return Outline("phase headings", milestones) if milestones else None
    entries = as_tasks(document, items)
    if not all(ticks):
        return Outline("ExecPlan", entries, terse=True)
    message = "every item is ticked; work that only the prose tells of needs an item to be run"
    warning = Problem("warning", items[0].start + 1, message)
    return Outline("ExecPlan", entries, terse=True, guessed=True, problems=(warning,))
