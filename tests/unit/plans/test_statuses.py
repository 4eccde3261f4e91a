"""What a plan says of a task beyond its checkboxes: progress, withdrawal, order and rules."""

import json

import pytest

from sdd.plans.parse import parse_plan
from sdd.plans.ticket import parse_ticket
from tests.unit.plans.reading import warnings

TWO = "## Task 1: Mail\na\n## Task 2: Print\nb\n"


@pytest.mark.parametrize(
    ("text", "states", "lines"),
    [
        ("## Task 1: A\nStatus: Blocked\n- [x] a", "open", [2]),
        ("## Task 1: A ✅\n**Status:** Done except tests", "open", [2]),
        ("## Task 1: A\nStatus: Merged\n- [x] a", "done", []),
        ("## Task 1: A\n- Status: done\n- Status: new", "open", [2]),
        ("## Task 1: A\nOffer this filter:\n- Status: done", "open", [3]),
        ("## Task 1: A\n- Status: cancelled\n- Status: paid", "open", []),
        ("## Task 1: A\n- Owner: me\n- Status: done", "done", []),
        ("## Phase 1 (done)\n### Task 1: A\na\n## Phase 2\n### Task 2: B\nb", "done open", []),
        ("## Phase 1\nStatus: Complete\n### Task 1: A\n- [ ] a", "open", [3]),
        ("## Phase 1 ✅\n### Task 1: A ✅\na\n### Task 2: B\nb", "done open", [1]),
        ("## Task 1: A (cancelled)\na\n## Task 2: List cancelled loans\nb", "skip open", [1]),
        ("## Task 1: A\na\n## Deferred\n### Task 2: B\nb", "open skip", [4]),
        ("## Phase 1: A _(done)_\na\n## Phase 2: B _(next)_\nb", "done open", []),
        ("## Task 1: A\nStatus: Won't do\na", "skip", [2]),
        ("## Task 1: A (SKIPPED)\na\n## Task 2: B (deferred)\nb", "skip skip", [1, 3]),
        ("- [ ] ~~A~~\n- [ ] ~~B~~ C\n## Won't fix\n- [ ] D", "skip open skip", [1, 4]),
        ("## Tasks\n- 1. [x] A\n- 2. [ ] B", "done open", []),
        ("## Steps\n1. ✅ A\n2. [DONE] B\n3. C", "done done open", []),
        ("## Steps\n1. ✅ A\n2. ✅ B", "open open", [2, 3]),
        ("## Task 1: A [Completed 2024-05-06]\na", "done", []),
        ("## Task 1: A\n**Completed:** 2024-05-06\na", "done", []),
        ("Progress: Task 1 is done. Resume at Task 2.\n" + TWO, "done open", []),
        ("Progress: Task 1 is done, except for tests.\n" + TWO, "open open", [1]),
        ("Progress: Task 1.1 is done.\n" + TWO, "open open", [1]),
        ("## Tarea 1: A (completada)\na\n## Tarea 2: B\n**Estado:** Hecho", "open open", [1, 4]),
        ("## Tarefa 1: A\n- Status: concluída\n## Tarefa 2: Marcar feito\nb", "open open", [2]),
        ('{"tasks": [{"id": 1, "title": "A", "isCompleted": true}]}', "done", []),
        ("Ship when Task 1 is done.\n" + TWO, "open open", []),
        ("# T7: Mail\n## Scope\na", "open", []),
    ],
)
def test_a_task_is_left_out_only_where_the_plan_is_plain(text, states, lines):
    tasks = parse_plan(text).tasks
    found = ["done" if t.done else "open" if t.skip is None else "skip" for t in tasks]
    assert found == states.split()
    assert [warning.split(":")[0] for warning in warnings(text)] == [f"line {n}" for n in lines]


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        (TWO + "\n---\n\n**Rules:**\n- Keep it", True),
        (TWO + "### Guardrails (every task)\nKeep it", True),
        ("## Steps\n1. A\n2. B\n\nIMPORTANT: Keep it", True),
        ("- [ ] 1. A\n- [ ] 2. B\n\nAll tasks must obey. Keep it", True),
        (TWO + "\n**Note:** Keep it", False),
        (TWO + "### List all tasks\nKeep it", False),
        ("## Steps\n1. A\n\nNote: a\n\n2. B\n\nNote: Keep it", False),
    ],
)
def test_rules_at_the_end_of_the_last_task_reach_all_tasks(text, shared):
    plan = parse_plan(text)
    assert ("Keep it" in plan.rules) is shared
    assert plan.tasks[-1].end_line == len(text.split("\n"))


@pytest.mark.parametrize(
    ("first", "third", "needs", "warns"),
    [
        ("Blocks: Task 3", "none", ("1",), False),
        ("", "Task 1 and the printing task", ("1", "2"), True),
        ("", "Task 1, Print", ("1", "2"), False),
        ("", "Task 1, which sends and logs", ("1",), False),
        ("Depends on: Task 3\nBlocks: Task 3", "none", (), True),
    ],
)
def test_no_stated_dependency_is_lost(first, third, needs, warns):
    text = TWO.replace("a\n", f"a\n\n{first}\n") + f"## Task 3: C\nDepends on: {third}\n\nc"
    assert (parse_plan(text).tasks[2].depends_on, bool(warnings(text))) == (needs, warns)


def test_a_cancelled_subtask_is_not_in_the_brief():
    parts = [{"title": "Mail", "status": "pending"}, {"title": "Fax", "status": "cancelled"}]
    (task,) = parse_plan(json.dumps({"tasks": [{"title": "A", "subtasks": parts}]})).tasks
    assert ("Mail" in task.brief, "Fax" in task.brief) == (True, False)


def test_cursor_may_leave_a_colon_unquoted():
    todos = "  - content: Fix: a\n    status: pending\n  - content: B\n    status: cancelled\n"
    text = f"---\noverview: Mail: late loans\ntodos:\n{todos}---\n## Task 1: A\n## Task 2: B\n"
    plan = parse_plan(text)
    assert [(task.title, task.skip) for task in plan.tasks] == [
        ("Fix: a", None),
        ("B", "cancelled"),
    ]
    assert "Mail: late loans" in plan.rules


def test_a_task_needs_what_its_subtasks_need():
    tasks = [{"id": n, "title": "A", "dependencies": []} for n in (1, 2, 3)]
    tasks[0]["subtasks"] = [{"id": 1, "title": "a", "dependencies": [2, "3.1"]}]
    assert parse_plan(json.dumps({"tasks": tasks})).tasks[0].depends_on == ("3",)


@pytest.mark.parametrize(
    ("item", "is_run"),
    [
        ("`grep -c old a` prints 0", False),
        ("`cat a | rg 'x|y'` shows no lines", False),
        ("`grep -q new a` exits 0", True),
        ("`make lint` reports 0 errors", True),
    ],
)
def test_a_search_that_must_find_nothing_is_left_to_the_evaluator(item, is_run):
    assert bool(parse_ticket(f"## Mechanical checks\n- {item}").commands) is is_run
