"""A reading is followed through edits of the plan, and is doubted after any but a tick."""

import pytest

from sdd.domain.plan_snapshot import Document, PlanSnapshot
from sdd.domain.results import ReadTask
from sdd.plans.edits import plan_after_edit
from sdd.plans.parse import parse_plan

TEXT = """# Garden

## Spring
- [ ] Dig the long bed
  - Two spades deep

| What | State |
|---|---|
| Sow the early beans | todo |

## Autumn

Lift the potatoes.

## Tools
Borrowed.
"""
RANGES = {"dig": (4, 5), "sow": (9, 9), "lift": (11, 13)}


def edited(old, new):
    reading = [ReadTask(id=id, title=id, line=a, end_line=b) for id, (a, b) in RANGES.items()]
    tasks = tuple(task.replace(title=task.id) for task in parse_plan(TEXT, reading).tasks)
    known = PlanSnapshot(title="", text=Document(file="", blob=""), tasks=tasks, is_reading=True)
    text = TEXT.replace(old, new)
    return known, plan_after_edit(known, TEXT, text, parse_plan(text))


@pytest.mark.parametrize(
    ("old", "new", "ranges", "changed"),
    [
        ("# Garden\n", "# Garden\n\nBy the wall.\n", "dig 6 7, sow 11 11, lift 13 15", ""),
        ("deep\n", "deep\n  - Rake it\n", "dig 4 6, sow 10 10, lift 12 14", "dig"),
        ("potatoes.\n", "potatoes.\n\nDry them.\n", "dig 4 5, sow 9 9, lift 11 15", "lift"),
        ("early beans", "early peas", "dig 4 5, sow 9 9, lift 11 13", "sow"),
        ("| Sow the early beans | todo |\n", "", "dig 4 5, lift 10 12", ""),
        ("todo |\n", "todo |\n| Net them | todo |\n", "dig 4 5, sow 9 9, lift 12 14", ""),
    ],
)
def test_tasks_keep_their_ids_and_follow_their_lines(old, new, ranges, changed):
    known, plan = edited(old, new)
    assert ", ".join(f"{task.id} {task.line} {task.end_line}" for task in plan.tasks) == ranges
    differ = [t.id for t in plan.tasks if t.fingerprint != known.by_id[t.id].fingerprint]
    assert (differ, plan.guessed) == (changed.split(), True)


@pytest.mark.parametrize(
    ("old", "new", "states"),
    [
        ("[ ]", "[x]", "done open open"),
        ("todo", "done", "open done open"),
        ("todo", "cancelled", "open skip open"),
        ("Lift the", "Status: skipped\n\nLift the", "open open skip"),
    ],
)
def test_a_new_mark_counts(old, new, states):
    _, plan = edited(old, new)
    found = ["done" if t.done else "open" if t.skip is None else "skip" for t in plan.tasks]
    assert (found, plan.guessed) == (states.split(), new != "[x]")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("## Tools\n", ""),
        ("Borrowed.", "Borrowed.\n\nPlease oil them too."),
        ("the long bed", "the long bed (no)"),
    ],
)
def test_words_that_may_add_or_withdraw_work_are_doubted(old, new):
    assert edited(old, new)[1].guessed


def test_blank_lines_raise_no_doubt():
    assert not edited("\n\n", "\n\n\n")[1].guessed


def test_a_plan_that_is_rewritten_in_a_fixed_format_is_read_by_rule():
    assert edited("## Autumn", "## Task 1: Autumn")[1] is None


def test_tasks_that_other_rules_found_are_kept():
    """As those of a run that an earlier release stored."""
    text = "# Plan\n## 1. Server\nAdd it.\n## 2. Client\nCall it.\n"
    reading = [ReadTask(id=str(n), title="A", line=2 * n, end_line=2 * n + 1) for n in (1, 2)]
    tasks = tuple(task.replace(fingerprint=task.id) for task in parse_plan(text, reading).tasks)
    known = PlanSnapshot(title="", text=Document(file="", blob=""), tasks=tasks)
    new = text.replace("Call it.", "Call it twice.")
    one, two = plan_after_edit(known, text, new, parse_plan(new)).tasks
    assert (one.id, one.fingerprint, two.id, two.fingerprint != "2") == ("1", "1", "2", True)
