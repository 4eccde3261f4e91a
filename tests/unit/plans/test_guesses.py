"""Where a rule has to guess, it is right or it warns. No task is lost or skipped in silence."""

import json

import pytest

from sdd.plans.parse import parse_plan
from tests.unit.plans.reading import labels, warnings


@pytest.mark.parametrize(
    ("text", "tasks"),
    [
        ("## M0 — A\nText.\n## M1 — B\nText.\n- [ ] b", "M0 M1"),
        ("## M0\n- [x] **#4** A\n- [ ] Forgot its id\n## M1\n- [ ] **#7** B", "4 item2 7"),
        ("## P0\n### P0-1 A\na\n### P0-2 B\nb\n## P1 — C\nc", "P0-1 P0-2 P1"),
        ("### US-001: A\n- [ ] a\n### US-002: B\n- [ ] b", "US-001 US-002"),
        ("## Next steps\n3. [ ] A\n4. [ ] B", "3 4"),
        ("## To do\n- A\n- B\n## Notes\n- C", "1 2"),
        ("## Changes\n### 1. State\na\n### 2. Validation\nb", "1 2"),
        ("# X\n## 1. Context\na\n## 2. Add b\nb\n## 3. Fix c\nc\n## 4. Risks\nd", "2 3"),
        ("## Changes\n### 1. Wizard\n**Step 1: a**\n\n**Step 2: b**\n### 2. Menu\nb", "1 2"),
        ("- [ ] 1. A\n- [ ] 2 B\n  - [ ] 3 retries\n- [ ] 3. C", "1 2 3"),
        ("## Changes\n**1. Server**\n1. a\n2. b\n3. c\n\n**2. Client**\nb", "1 2"),
        ("- [ ] Phase 1: A [started]\n## Phase 1: A\na", "1"),
        ("## Progress\n- [x] Wrote this\n- [ ] M1: a\n## Milestone 1: A\na", "1"),
        ("# Design\n## 1. Overview\na\n## 2. Storage\nb\n## 3. Risks\nc", ""),
        ("# Plan\n## Constitution Check\n- [x] Simple\n- [x] Tested", ""),
        ("## Progress\n- Done: nothing yet\n## Milestone 1: A\na", "1"),
        ("# Bug\n## Acceptance criteria\n- [ ] A\n- [ ] B", ""),
    ],
)
def test_tasks_that_need_no_warning(text, tasks):
    assert (" ".join(labels(text)), warnings(text)) == (tasks, [])


@pytest.mark.parametrize(
    ("text", "tasks", "line", "words"),
    [
        ("## Hosting\n### Stage 1: A\na\n## Plan\n### Stage 1: B\nb", "1", 2, "is not run"),
        ("## Changes\n### 1. A\na\n### 2. B\nb\n### Docs\nc", "1 2", 6, "is not run"),
        ("## Changes\n### 1. A\na\n### 2. B\nb\n## UI\n### 1. C\n### 2. D", "1 2", 7, "is not run"),
        ("## Progress\n- [x] Wrote this plan\n## Plan of Work\na", "1", 2, "every item is ticked"),
        ("- [ ] A\n- B\n- [ ] C", "1 2", 2, "is not run"),
        ("- [ ] A\n- [ ] B\n## Design\n- [ ] C", "1 2", 4, "belongs to no task"),
        ("## Phase 1: A\na\n## Cleanup\n- [ ] B", "1", 4, "belongs to no task"),
        ("## Phase 1: A\na\n## To-dos\n- [x] Did a", "1", 4, "reports finished work"),
        ("## Phase 1: A\na\n## Phase 2 (Future): B\nb", "1 2", 3, "task 2 is skipped"),
        ("## Approach\n1. A\n2. B\n## Changes\n1. C\n2. D\n3. E", "1 2 3", 2, "is not run"),
        ("- [ ] 1. A\n- [ ] 7 B\n- [ ] 2. C", "1 2", 2, "part of task 1"),
        ("<task><name>A</name></task><task><name>B</name></task>", "1", 1, "no task"),
    ],
)
def test_a_guess_about_the_tasks_names_its_line(text, tasks, line, words):
    (warning,) = warnings(text)
    assert " ".join(labels(text)) == tasks
    assert warning.startswith(f"line {line}: ")
    assert words in warning


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("## Phase 1: A\n### Research\n- [x] a\n### Edits\nb", 3),
        ("## Phase 1: A\n**Seen:**\n- [x] a\n\n**Changes:**\nb", 3),
        ("## Progress\n- [x] Milestone 1: started.\n## Milestone 1: A\na", 2),
        ("## Progress\n- [x] Wrote the design of Milestone 1.\n## Milestone 1: A\na", 2),
        ("## Progress\n- [x] M1: a\n- [ ] M1: b\n## Milestone 1: A\na", 4),
        ("| Phase | Status |\n|-|-|\n| Phase 1 | ✅ Done |\n## Phase 1: A\na", 3),
        ("## Progress\n- [x] Built the page.\n## Milestone 1: A\na", 2),
        ("## Milestone 1: A\na\n## Progress log\n- Monday\n  - Done: the page", 5),
        ("# Mail\n**Status:** Implemented\n## Task 1: A\na", 2),
        ("## Completed\n### Phase 1: A\na", 1),
        ("## Phase 1: A\n**Status:** Done, except for the docs", 2),
        ('[{"title": "A", "passes": true, "status": "pending"}]', 1),
        ('{"tasks": [\n{"title": "A", "status": "review"}]}', 2),
        ('{"tasks": [{"title": "A", "status": "done", "subtasks": [{"status": "pending"}]}]}', 1),
    ],
)
def test_a_task_that_may_be_done_runs_with_a_warning(text, line):
    (task,), (warning,) = parse_plan(text).tasks, warnings(text)
    assert not task.done
    assert warning.startswith(f"line {line}: ")
    assert "so it will run" in warning


@pytest.mark.parametrize(
    ("text", "guessed"),
    [
        ("## Task 1: A\na", False),
        ("- [ ] 1. A", False),
        ('{"tasks": [{"title": "A"}]}', False),
        ("## Progress\n- [ ] M1\n## Plan of Work\n### Milestone 1: A\na", False),
        ("## Progress\n- [x] Wrote this\n## Plan of Work\n### Milestone 1: A\na", True),
        ("## Phase 1: A\na", True),
        ("- [ ] A\n- [ ] B", True),
        ("# Nothing here", True),
    ],
)
def test_whatever_is_in_no_fixed_format_is_a_guess(text, guessed):
    assert parse_plan(text).guessed is guessed


def test_ticked_criteria_finish_the_changes_above_them():
    assert (
        parse_plan("## Phase 1: A\n### Changes\na\n### Automated\n- [x] Tests pass").tasks[0].done
    )


@pytest.mark.parametrize(
    ("section", "needs", "warned"),
    [
        ("- Task 2 depends on Task 1\n- Task 3: none", [None, "1", ""], False),
        ("Tasks 2 and 3 require Task 1.", [None, "1", "1"], False),
        ("Task 3 depends on Task 1 and\nTask 2.", [None, None, "1 2"], False),
        ("Task 3 must be done before Task 2", [None, "3", "1"], False),
        ("| Task | Depends on |\n|-|-|\n| 2 | - |\n| 3 | 1, 2 |", [None, "", "1 2"], False),
        ("```mermaid\nT1[Add 2 tables] --> T3[Mail]\n```", [None, None, "1"], False),
        ("```\nTask 1 ─┐\nTask 2 ─┴→ Task 3\n```", [None, None, None], False),
        ("- httpx 2 requires Python 3\n- Task 3 does not depend on Task 2", [None] * 3, False),
        ("Task 3 → Task 1", [None] * 3, True),
        ("Task 3 needs Task 9", [None] * 3, True),
        ("Task 1 needs Task 2; Task 2 needs Task 1", [None] * 3, True),
    ],
)
def test_a_dependencies_section_is_read(section, needs, warned):
    text = "".join(f"## Task {n}: A\na\n" for n in (1, 2, 3)) + f"## Dependencies\n{section}"
    found = [task.depends_on for task in parse_plan(text).tasks]
    assert [ids if ids is None else " ".join(ids) for ids in found] == needs
    assert bool(warnings(text)) == warned


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('{"tasks": [\n{"title": "A"},\n{"title" "B"}]}', "line 3: this is not valid JSON"),
        ('{"tasks": [{"title": "A"}],\n"tasks": []}', 'line 2: "tasks" stands twice'),
        ('{"tasks": [{"title": "A"}, {"id": 2}]}', 'line 1: task 2 has no "title"'),
        ('{"tasks": [{"id": 1, "title": "A", "deps": [2]}, {"title": "B", "deps": [1]}]}', "cycle"),
        ('```json\n{"tasks": [{"title": "A"}]}\n```\n', "remove the comment or code fence"),
        ('// Mine\n{"tasks": [{"title": "A"}]}', "remove the comment or code fence"),
        ('{"name": "a package"}', "no tasks found"),
        ('{"a":' * 5000, "nested too deeply"),
        ("---\ntodos:\n  - content: [a\n---\n## Task 1: A", "this is not valid YAML"),
        ("tasks:\n  - title: &a A\n  - title: *a", "alias"),
    ],
)
def test_bad_data_is_refused_with_its_cause(text, error):
    (found,) = parse_plan(text).errors
    assert error in str(found)


def test_other_shapes_of_data():
    def tag(*titles):
        return {"tasks": [{"title": title, "details": "a"} for title in titles]}

    tags = json.dumps({"spike": tag("X"), "master": tag("A", "B")}, indent=1)
    assert [task.title for task in parse_plan(tags).tasks] == ["A", "B"]
    assert '"spike.tasks" also holds tasks' in warnings(tags)[0]
    phases = json.dumps({"phases": [{"name": "One"} | tag("A"), {"name": "Two"} | tag("B")]})
    assert ([task.title for task in parse_plan(phases).tasks], warnings(phases)) == (["A", "B"], [])

    stories = [{"id": id, "title": id, "passes": False, "priority": -ord(id) % 9} for id in "abc"]
    assert [task.depends_on for task in parse_plan(json.dumps(stories)).tasks] == [
        ("b",),
        ("c",),
        (),
    ]
    one, two = parse_plan(
        "tasks:\n- id: 1.10\n  title: no\n- id: ../x\n  title: B\n  status: cancelled"
    ).tasks
    assert (one.id, one.title, two.id, two.skip) == ("1.10", "no", "x", "cancelled")
