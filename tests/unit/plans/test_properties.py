from graphlib import TopologicalSorter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdd.domain.text import slug
from sdd.plans.parse import parse_plan
from tests.unit.plans.reading import fixture

FORMS = [
    *(
        "## Task {}: A",
        "### Task {}: B ✅",
        "# Task {}",
        "## Phase {}",
        "### Step {}: C",
        "## {}. D",
    ),
    *("- [ ] T{} [P] E", "- [x] {}. F", "  - [ ] {}.1 G", "**Task {}: H**", "Task {}: I"),
    *("Depends on: Task {}", "Blocked by: 1-{}", "  (depends on T{})", "**Files:**", "- `a.py`"),
    *("```", "```md", "  ```sh", "````", "~~~", "<!--", "-->", "---", "===", "", "    code", "> q"),
    *("## Progress", "- [x] M{}: J", "## M{} — K", "- [ ] **#{}** L", "{}. [ ] M", "## To-dos"),
    *('<task type="auto">', "</task>", "## Dependencies", "Task {} needs Task 2", "T3 → T{}"),
    *("## Validation Commands", "## Global Constraints", "a: b", "\t", "a\u2028b\x0c"),
]
NUMBERS = st.sampled_from(["1", "2", "3", "01", "2a", "2A", "1.1", "1-2"])
LINES = st.builds(str.format, st.sampled_from(FORMS), NUMBERS) | st.text(max_size=8)


@settings(max_examples=300)
@given(st.lists(LINES, min_size=4, max_size=30))
def test_tasks_never_overlap_and_a_plan_without_errors_can_run(parts):
    text = "\n".join(parts).replace("\r", "").lstrip("\ufeff")
    lines, plan = text.split("\n"), parse_plan(text)
    previous_end = 0
    for task in plan.tasks:
        assert previous_end < task.line <= task.end_line <= len(lines)
        previous_end = task.end_line
    ids = [task.id for task in plan.tasks]
    assert len({slug(name).casefold() for name in ids}) == len(ids)
    if not plan.errors:
        needs = {
            task.id: ids[:at] if task.depends_on is None else task.depends_on
            for at, task in enumerate(plan.tasks)
        }
        assert sorted(TopologicalSorter(needs).static_order()) == sorted(ids) != []


SAVED = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace("\n  ", "\n\t").replace("# ", "#\t"),
    "non-breaking spaces": lambda text: text.replace(" ", "\xa0"),
    "colour codes": lambda text: "\n".join(f"\x1b[1m{line}\x1b[0m" for line in text.split("\n")),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", ["headings", "speckit", "kiro", "openspec"])
def test_a_file_gives_the_same_tasks_however_it_was_saved(name, way):
    def meaning(text):
        plan = parse_plan(text)
        tasks = [task.replace(context="", interfaces="") for task in plan.tasks]
        return tasks, plan.checks, plan.spec, plan.problems

    assert meaning(SAVED[way](fixture(name))) == meaning(fixture(name))
