import pytest

from sdd.plans.parse import parse_plan
from tests.unit.plans.reading import fixture, warnings

AROUND = """## Phase 1: Early
### Task 1: A
a
### Task 2a: B
b
### Task 2b: C
c
## Phase 2: Late
### Task 3: D
d
### Task 4: E
{}
### Task 5: F
Depends on: Task 4
"""


def graph(text):
    return {task.id: task.depends_on for task in parse_plan(text).tasks}


@pytest.mark.parametrize(
    ("line", "needs"),
    [
        ("**Depends on:** Task 1", "1"),
        ("- **Blocked by**: #1, #3", "1 3"),
        ("Prerequisites: Tasks 1 and 3", "1 3"),
        ("_Dependencies: 1, 2a_", "1 2a"),
        ("depends_on: [1, 3]", "1 3"),
        ("Depends on: `T1`, TASK-003", "1 3"),
        ("Depends on: Tasks 1-3", "1 2a 2b 3"),
        ("Depends on: Task 2b through Task 3", "2b 3"),
        ("Depends on: Task 2", "2a 2b"),
        ("Depends on: Phase 1 complete", "1 2a 2b"),
        ("Depends on: all previous tasks", "1 2a 2b 3"),
        ("Depends on: Task 1 (its 3 types), 2a", "1 2a"),
        ("Depends on: Task 1 (also used by Task 5)", "1"),
        ("Depends on: Task 1; can run in parallel with Task 3", "1"),
        ("**Depends on:** Task 1 | **Blocks:** Task 5", "1"),
        ("**Depends on:** Task 1\n**Blocks:** Task 5", "1"),
        ("**Depends on:**\n- Task 1\n- [Task 3](#task-3)\n\n1. Like Task 2a", "1 3"),
        ("#### Dependencies\n\n- Task 3", "3"),
        ("- Consumes: `parse(2)` (Task 1), Task 3's schema", "1 3"),
        ("**依赖：** 任务 1、3", "1 3"),
        ("Depends on: None (parallel with Task 3)", ""),
        ("Depends on: —", ""),
        ("Depends on: none, but needs Task 3", "3"),
    ],
)
def test_dependencies_are_read_as_people_spell_them(line, needs):
    assert graph(AROUND.format(line))["4"] == tuple(needs.split())
    assert warnings(AROUND.format(line)) == []


@pytest.mark.parametrize(
    "line",
    [
        "Like Task 1.",
        "Prerequisites: Node 3, 2 spare disks",
        "Prerequisite: a branch (made before Task 1)",
        "Dependencies: no new packages",
        "Consumes: none",
        "Depends on: Task 4",
        "```\nDepends on: none\n```",
    ],
)
def test_a_task_that_names_no_other_is_not_taken_as_independent(line):
    assert graph(AROUND.format(line))["4"] is None


def test_an_unknown_id_is_a_warning_and_the_task_waits_for_all_earlier_ones():
    assert graph(AROUND.format("Depends on: Task 9"))["4"] is None
    assert graph(AROUND.format("Depends on: 1, 9"))["4"] == ("1", "2a", "2b", "3")
    (warning,) = warnings(AROUND.format("Depends on: Task 9"))
    assert warning.startswith('line 12: task 4 depends on "Task 9", which is not in this plan')


def test_a_cycle_is_an_error_that_names_its_tasks():
    (error,) = parse_plan(AROUND.format("Depends on: Task 5")).errors
    assert str(error).startswith("line 11: dependency cycle: 4 -> 5 -> 4")


def test_a_later_task_that_is_needed_does_not_wait_for_the_task_that_needs_it():
    text = "## Task 1: A\n## Task 2: B\nDepends on: Task 3\n## Task 3: C\n## Task 4: D\n"
    assert graph(text) == {"1": None, "2": ("3",), "3": ("1",), "4": None}


def test_a_repeated_number_means_the_nearest_task_above():
    assert graph("## Task 1: A\n## Task 1: B\n## Task 2: C (after Task 1)\n")["2"] == ("1-2",)


def test_speckit_order_comes_from_parallel_marks_and_phases():
    assert graph(fixture("speckit")) == {
        "T001": (),
        "T002": ("T001",),
        "T003": ("T001",),
        "T004": ("T002", "T003"),
        "T005": ("T002", "T004"),
    }


def test_a_speckit_item_may_need_a_later_one():
    text = "- [ ] T1 A\n- [ ] T2 B (depends on T3)\n- [ ] T3 C\n- [ ] T4 D\n"
    assert graph(text) == {"T1": (), "T3": ("T1",), "T2": ("T3",), "T4": ("T2",)}


def test_two_wide_parallel_phases_give_a_graph_of_linear_size():
    items = [f"- [ ] T{n:03} [P] Item\n" for n in range(200)]
    needs = graph("".join(["## Phase 1\n", *items[:100], "## Phase 2\n", *items[100:]]))
    assert (len(needs["T100"]), needs["T199"]) == (100, ("T100",))
