import pytest

from sdd.plans.parse import parse_plan
from tests.unit.plans.reading import fixture, found, labels, warnings


@pytest.mark.parametrize(
    ("heading", "label"),
    [
        ("# TASK 0 - Parse", "0"),
        ("###### task 001. Parse", "001"),
        ("### Task 2a—Parse", "2a"),
        ("### Task 1.1.1 – Parse", "1.1.1"),
        ("### Task A1: Parse ##", "A1"),
        ("### Task T-01: Parse", "T-01"),
        ("### Task 1.A: Parse", "1.A"),
        ("### Task P1-T2: Parse", "P1-T2"),
        ("### Task #4: Parse", "4"),
        ("### TASK-007: Parse", "007"),
        ("### Task B: Parse", "B"),
        ("### Task 1 Parse", "1"),
        ("### **Task 1: Parse**", "1"),
        ("### **Task 1:** Parse", "1"),
        ("### 🔧 Task 1: Parse", "1"),
        ("### 4.1 Task 1: Parse", "1"),
        ("###Task 1: Parse", "1"),
        ("### Iteration 3: Parse ✅ COMPLETED", "3"),
        ("### T12: Parse", "T12"),
        ("### 任务1：Parse", "1"),
        ("### 任务一、Parse", "一"),
        ("### Задача 2. Parse", "2"),
        ("### Tâche 2 : Parse", "2"),
        ("### Ta\u0302che 2: Parse", "2"),
        ("Task 1: Parse\n---", "1"),
        ("**Task 1: Parse**", "1"),
        ("- [ ] **Task 1:** Parse", "1"),
        ("## Phase II: Parse", "II"),
        ("## Step 1) Parse", "1"),
    ],
)
def test_a_task_is_found_however_its_heading_is_written(heading, label):
    (task,) = parse_plan(f"# Plan\n\n{heading}\n\nDo it.\n").tasks
    assert (task.label, task.title, task.line) == (label, "Parse", 3)


@pytest.mark.parametrize(
    "heading", ["Tasks", "TASKS", "Task list", "Task I/O", "Tasks 1-3", "Task UI", "1. Background"]
)
def test_other_headings_are_not_tasks(heading):
    assert labels(f"# Plan\n\n## {heading}\n\nText.\n") == []


@pytest.mark.parametrize(
    ("name", "dialect", "spans"),
    [
        ("headings", "task headings", [("1", 20, 24), ("2", 26, 41), ("3", 47, 49)]),
        ("kiro", "Kiro", [("1", 3, 7), ("2", 9, 11), ("3", 13, 13)]),
        ("openspec", "OpenSpec", [("1", 3, 5), ("3", 7, 10)]),
        (
            "speckit",
            "spec-kit",
            [("T001", 7, 7), ("T002", 8, 8), ("T003", 9, 10), ("T004", 16, 16), ("T005", 17, 17)],
        ),
    ],
)
def test_each_dialect_gives_its_tasks_and_where_they_end(name, dialect, spans):
    plan = parse_plan(fixture(name))
    assert plan.dialect == dialect
    assert [(task.label, task.line, task.end_line) for task in plan.tasks] == spans
    assert bool(plan.siblings) == (name != "headings")
    assert warnings(fixture(name)) == []


def test_the_text_of_a_phase_is_context_for_its_own_tasks():
    first, _, third = parse_plan(fixture("headings")).tasks
    assert first.context == "## Phase 1: Storage\n\nDates are in UTC."
    assert third.context == "## Phase 2: Mail"
    assert parse_plan(fixture("speckit")).tasks[1].context == (
        "## Phase 1: Setup\n\n**Purpose**: Make room.\n\n**Checkpoint**: It imports."
    )


def test_a_subtask_stays_in_its_task_but_a_task_at_the_wrong_level_does_not():
    assert found("## Task 1: A\n### Task 1.1: B\n### Task 2: C\n") == [("1", 1), ("2", 3)]


def test_a_heading_about_a_task_is_context_for_it():
    one, two = parse_plan("## Task 1: A\n## Task 2: B\n## Task 1 notes\nMind the gap.").tasks
    assert (one.context, two.context) == ("## Task 1 notes\nMind the gap.", "")


def test_steps_are_tasks_only_when_phases_merely_group_them():
    plan = "## Phase 1: A\n### Step {}: a\n## Phase 2: B\n### Step {}: b\n"
    assert labels(plan.format("1.1", "2.1")) == ["1.1", "2.1"]
    assert found(plan.format("1", "1")) == [("1", 1), ("2", 3)]


def test_a_title_that_names_a_phase_or_task_does_not_hide_the_tasks():
    assert labels("# Phase 7: Mail\n## Step 1: A\n## Step 2: B\n") == ["1", "2"]
    assert labels("# Task 7: Mail\n- [ ] T001 A\n- [ ] T002 B\n") == ["T001", "T002"]


def test_a_stray_heading_or_list_of_another_dialect_does_not_take_over():
    assert labels("- [ ] T001 A\n- [ ] T002 B\n## Notes\n### T002 details\n") == ["T001", "T002"]
    phases = "## Phase A: One\n\nText.\n\n## Phase B: Two\n\nText.\n\n"
    assert labels(phases + "## Review\n- [ ] 1. Read it\n") == ["A", "B"]


def test_a_rule_under_a_sentence_or_a_heading_in_a_list_ends_no_task():
    (task,) = parse_plan("## Task 1: A\n\nIt passes.\n---\n\n- Add:\n  ## Usage\n\nMore.").tasks
    assert task.end_line == 9


def test_an_opening_rule_is_not_front_matter_and_html_hides_no_task():
    assert labels("---\n## Task 1: A\n\n---\n<details>\n## Task 2: B\n") == ["1", "2"]


def test_repeated_labels_get_ids_that_differ_even_without_case():
    text = "".join(f"## Task {label}: A\n" for label in ("2a", "2A", "3", "3", "3-2"))
    assert [task.id for task in parse_plan(text).tasks] == ["2a", "2A-2", "3", "3-3", "3-2"]


@pytest.mark.parametrize("label", ["../x", "--flag", "1/../../x", "1" * 400, "1..2"])
def test_an_id_cannot_leave_a_folder_or_become_an_option(label):
    ids = [task.id for task in parse_plan(f"## Task 0: A\n## Task {label}: B\n").tasks]
    assert ids in (["0"], ["0", "1"])


TABLE = "| Task | Description | Completed | Date |\n|-|-|-|-|\n"
EXEC_PLAN = "## Plan of Work\n### Milestone 1: Schema\na\n## Progress\n"


@pytest.mark.parametrize(
    ("text", "dialect", "tasks"),
    [
        (
            "## Phase 1\n- [x] Task: Dig (0a1b2c3)\n  - [ ] Rake\n- [~] Task: Sow\n  - [x] a",
            "Conductor",
            [("Dig", True), ("Sow", False)],
        ),
        (
            f"{TABLE}| TASK-001 | Dig | ✅ | |\n| TASK-002 | Sow a \\| b | No | |",
            "Copilot",
            [("Dig", True), ("Sow a \\| b", False)],
        ),
        (
            "- [x] 1. Dig\n- [ ] 1. Dig\n  - [x] 1.1 a\n- [x] 2. Sow\n- [ ] 2. Sow\n  - [ ] 2.1 a",
            "Kiro",
            [("Dig", True), ("Sow", False)],
        ),
        (f"{EXEC_PLAN}- [x] Dig\n- [ ] Sow", "ExecPlan", [("Dig", True), ("Sow", False)]),
        (f"{EXEC_PLAN}- [x] M1: Dig", "phase headings", [("Schema", True)]),
    ],
)
def test_a_tools_own_way_of_ticking_is_understood(text, dialect, tasks):
    plan = parse_plan(text)
    assert (plan.dialect, plan.guessed, warnings(text)) == (dialect, False, [])
    assert [(task.title, task.done) for task in plan.tasks] == tasks
