"""Follows a run's tasks through an edit of the plan, where the rules would not find them again."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher, get_close_matches

from sdd.domain.plan_snapshot import PlannedTask, PlanSnapshot
from sdd.domain.reading import as_reading, with_known_ids
from sdd.domain.results import ReadTask
from sdd.plans.document import Markdown, document_of
from sdd.plans.model import Plan
from sdd.plans.parse import parse_plan

_TICK = re.compile(r"\[[xX]\]")
_KEPT = ("title", "fingerprint", "done", "skip", "depends_on")
"""The run knows these better than the rules, until an edit changes what the rules make of them."""


def plan_after_edit(known: PlanSnapshot, old_text: str, text: str, by_rules: Plan) -> Plan | None:
    """The plan in `text` with the tasks of `known`. None if `by_rules` is the right one to take.

    A reading is `guessed` after any edit but a tick: only a model can tell what the words now ask.
    """
    if not known.tasks or any(task.brief for task in known.tasks):
        return None
    before = parse_plan(old_text)
    if not known.is_reading and _starts(before.tasks) == _starts(known.tasks):
        return None
    if before.guessed and not by_rules.guessed:  # it was rewritten in a fixed format
        return None

    old, new = document_of(old_text), document_of(text)
    rows, added = _moved_rows(old, new)
    kept = _moved_tasks(known.tasks, old, new, rows, added)
    if not kept:
        return None
    covered = {row for task in kept for row in range(task.line - 1, task.end_line)}
    loose = {row for row in added if row not in covered}
    # These stand until pre-flight has looked, and for good if it returns no reading.
    found = [
        task
        for task in as_reading(by_rules.tasks)
        if task.line - 1 in loose and covered.isdisjoint(range(task.line - 1, task.end_line))
    ]
    reading = sorted([*kept, *with_known_ids(found, (), known.by_id)], key=lambda task: task.line)

    was = {task.id: task for task in parse_plan(old_text, as_reading(known.tasks)).tasks}
    plan, ids = parse_plan(text, reading), {task.id for task in reading}
    tasks = (_merged(task, was.get(task.id), known, ids) for task in plan.tasks)
    in_doubt = known.is_reading and _without_ticks(old) != _without_ticks(new)
    return replace(plan, tasks=tuple(tasks), guessed=known.guessed or in_doubt)


def _without_ticks(document: Markdown) -> list[str]:
    return [_TICK.sub("[ ]", line) for line in document.lines if line]


def _starts(tasks: Sequence[PlannedTask]) -> list[tuple[str, int]]:
    return [(task.id, task.line) for task in tasks]


def _moved_rows(old: Markdown, new: Markdown) -> tuple[dict[int, int], set[int]]:
    """The new row of each unchanged one, and the rows with new text. Blank ones match nothing."""
    before = [row for row, line in enumerate(old.lines) if line]
    after = [row for row, line in enumerate(new.lines) if line]
    matcher = SequenceMatcher(None, [old.lines[r] for r in before], [new.lines[r] for r in after])
    rows = {
        before[a + offset]: after[b + offset]
        for a, b, size in matcher.get_matching_blocks()
        for offset in range(size)
    }
    return rows, set(after) - set(rows.values())


def _moved_tasks(
    tasks: Sequence[PlannedTask],
    old: Markdown,
    new: Markdown,
    rows: dict[int, int],
    added: set[int],
) -> list[ReadTask]:
    """A task whose first line was reworded or moved starts at the new line that is most like it."""
    starts = {rows[task.line - 1]: task for task in tasks if task.line - 1 in rows}
    lost = [task for task in tasks if task.line - 1 not in rows]
    unclaimed = {new.lines[row][:200]: row for row in sorted(added, reverse=True)}
    for likeness in (1, 0.9, 0.6):  # or a removed task would take the line of a ticked one
        for task in list(lost):
            if like := get_close_matches(old.lines[task.line - 1][:200], unclaimed, 1, likeness):
                starts[unclaimed.pop(like[0])] = task
                lost.remove(task)

    moved, ordered = [], sorted(starts)
    for start, limit in zip(ordered, [*ordered[1:], len(new.lines)], strict=False):
        task = starts[start]
        own = range(task.line - 1, task.end_line)
        ends = [rows[row] + 1 for row in own if start <= rows.get(row, -1) < limit]
        if old.block_at(own.start).stop <= own.stop:  # it grows with its section or item
            ends.append(min(limit, new.block_at(start).stop))
        end = max(start + 1, *ends) if ends else start + 1
        while end < limit and end in added and not new.starts_block(end):
            end += 1
        moved.append(
            ReadTask(id=task.id, title=task.title or task.id, line=start + 1, end_line=end)
        )
    return moved


def _merged(
    task: PlannedTask, was: PlannedTask | None, known: PlanSnapshot, ids: set[str]
) -> PlannedTask:
    if was:
        unedited = (name for name in _KEPT if getattr(task, name) == getattr(was, name))
        task = task.replace(**{name: getattr(known.by_id[task.id], name) for name in unedited})
    if task.depends_on:
        task = task.replace(depends_on=tuple(id for id in task.depends_on if id in ids))
    return task
