"""Less common ways to write a plan: each is read, or named in a warning."""

import pytest

from sdd.plans.parse import parse_plan
from tests.unit.plans.reading import found, labels, warnings

FIRST = "### Task 1: Parse\nText.\n"


@pytest.mark.parametrize(
    ("heading", "label"),
    [
        ("### Task Final: Ship", "Final"),
        ("## Final task: Ship", "Final"),
        ("### Tasks 2–4: Ship", "2-4"),
        ("### Task Two: Ship", "Two"),
        ("### Task b: Ship", "b"),
        ("### (Optional) Task 2: Ship", "2"),
        ("### [Web team] Task 2: Ship", "2"),
    ],
)
def test_an_oddly_headed_task_joins_the_others(heading, label):
    text = f"{FIRST}{heading}\nText."
    assert [(t.label, t.title) for t in parse_plan(text).tasks] == [("1", "Parse"), (label, "Ship")]
    assert warnings(text) == []


def test_a_range_or_final_heading_is_no_task_where_it_groups_or_remarks():
    text = f"## Tasks 1-2: Core\n{FIRST}## Final phase: End\n### Task 2: B\nb\n## Tasks 1-2: Notes"
    assert (labels(text), warnings(text)) == (["1", "2"], [])
    assert labels("## Tasks 1-2: Core\n- [ ] 1. A\n- [ ] 2. B") == ["1", "2"]
    assert labels("## Phase 1: A\n### Final step: a\n## Final phase: B") == ["1", "Final"]


def test_criteria_listed_by_phase_are_context_for_that_phase():
    (task,) = parse_plan("## Phase 1: A\n## Criteria\n### Phase 1 goals:\nIt runs.").tasks
    assert task.context == "### Phase 1 goals:\nIt runs."


@pytest.mark.parametrize(
    ("text", "tasks"),
    [
        ("## 第一阶段：甲\n## 第二阶段：乙", [("一", 1), ("二", 2)]),
        ("## 第 1 步：甲\n## 第2步：乙", [("1", 1), ("2", 2)]),
        ("## 1단계: 가\n## 2단계: 나", [("1", 1), ("2", 2)]),
        ("## 1. A\n- [ ] 1.1 a\n## ✅ 2. B\n- [x] 2.1 b", [("1", 1), ("2", 3)]),
        ("## Store\n- [ ] 1.1 a\n- [ ] 1.2 b\n## 2 Mail\n- [ ] 2.1 c", [("1", 1), ("2", 4)]),
        ("- [ ] 1.0 A\n- [ ] 1.1 a\n- [ ] 2.0 B\n  - [ ] 2.1 b", [("1", 1), ("2", 3)]),
        ("## Work\n- [ ] 1.1 a\n- [ ] 2.1 b", [("1.1", 2), ("2.1", 3)]),
        ("**Step 1: A**\n\n**Step 2: B**", [("1", 1), ("2", 3)]),
        ("## Risks\n1. Late\n## Tasks\n1. A\n   1. a\n2. [ ] B", [("1", 4), ("2", 6)]),
        ("## Risks\n1. Late\n2. Slow", []),
        ("## A\n**Step 1: a**\n## B\n**Step 1: b**", []),
        ("## Phase 1: A\n### PR 1: a\n## Phase 2: B", [("1", 1), ("2", 3)]),
    ],
)
def test_other_forms_of_plan(text, tasks):
    assert found(text) == tasks


@pytest.mark.parametrize(
    ("start", "name"),
    [("#### {}: A", "Task Group {}"), ("- [ ] **{}: A**", "Unit {}"), ("### {}. A", "U{}")],
)
def test_units_are_tasks_and_can_depend_on_each_other(start, name):
    one, two = name.format(1), name.format(2)
    text = f"{start.format(one)}\n\nText.\n\n{start.format(two)}\n\n**Dependencies:** {one}"
    first, second = parse_plan(text).tasks
    assert (second.depends_on, warnings(text)) == ((first.id,), [])


def test_an_id_that_starts_like_a_word_for_task_is_still_an_id():
    plan = parse_plan("## Task PR-1: A\n## Task PR-2: B\n## Task PR-3: C\nDepends on: PR-1")
    assert plan.tasks[2].depends_on == ("PR-1",)


def test_tags_may_come_before_a_spec_kit_id():
    plan = parse_plan("- [ ] [US1] T001 A\n- [ ] [P] T002 B\n- [ ] [P] [US1] T003 C")
    assert [task.depends_on for task in plan.tasks] == [(), ("T001",), ("T001",)]


@pytest.mark.parametrize(
    "text",
    [
        f"{FIRST}### Bonus Task 2: B",
        f"{FIRST}### Task 1bis: B",
        f"{FIRST}### Task: B",
        f"{FIRST}### Iteration 2: B",
        "### Task 1: A\n## More\n**Task 2: B**",
        "# Plan\n\n<summary>Task 2: B</summary>\n\n" + FIRST,
        "- [ ] T001 A\n\n- T002 B\n- T001 comes first",
    ],
)
def test_what_looks_like_a_task_and_is_not_read_is_named(text):
    (warning,) = [line for line in warnings(text) if "is empty" not in line]
    assert warning.startswith("line 3: this looks like a task but is not read as one")


def test_a_bare_list_does_not_hide_open_work_elsewhere():
    text = "## Setup\n- [ ] Install\n## Steps\n1. A\n2. B"
    assert warnings(text) == ["line 2: this item belongs to no task, so it is not run"]


def test_headings_that_only_speak_of_tasks_get_no_warning():
    text = f"## Task list: mail\n{FIRST}### Task order\n### Notes on Task 1: speed\n"
    assert warnings(text) == []
