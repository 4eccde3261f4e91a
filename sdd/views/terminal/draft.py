"""A plan that agents wrote, as `sdd plan` and `sdd auto` show it."""

import os

from sdd.domain.text import count, printable
from sdd.views.draft import DraftSummary
from sdd.views.terminal.layout import heading, section, styled, table

_DIFF_LINES = 200
_COLOURS = {"+": "green", "-": "red", "@": "dim"}


def draft_lines(draft: DraftSummary) -> list[str]:
    """All but the questions, which a conversation asks one by one."""
    lines = [
        *_changes(draft),
        *section("Lines of yours that the revision changed or removed", draft.changed_edits),
    ]
    if draft.before and (draft.changed_edits or len(draft.changes) > _DIFF_LINES):
        lines.append(printable(f"Your version from before is in {os.path.relpath(draft.before)}"))
    if draft.tasks:
        lines += ["", *table(("task", "title"), ((task.id, task.title) for task in draft.tasks))]
    lines += section("Assumed or left out", draft.assumptions)
    if draft.estimate:
        from sdd.views.terminal.dry_run import estimate_lines  # `sdd status` needs no prices

        lines += ["", *estimate_lines(draft.estimate, "Estimate for `sdd run`")]
    return lines


def question_lines(draft: DraftSummary) -> list[str]:
    asked = (f"{question.text} {question.answer}" for question in draft.questions)
    return section("Questions, each with the answer that the plan takes", asked)


def _changes(draft: DraftSummary) -> list[str]:
    if not draft.before:
        return []
    if not draft.changes:
        return ["", heading("The revision changed nothing")]
    lines = ["", heading("What changed")]
    for line in map(printable, draft.changes[:_DIFF_LINES]):
        lines.append(f"  {styled(line, _COLOURS[line[0]]) if line[0] in _COLOURS else line}")
    if left_out := len(draft.changes[_DIFF_LINES:]):
        lines.append(f"  and {count(left_out, 'more line')}")
    return lines
