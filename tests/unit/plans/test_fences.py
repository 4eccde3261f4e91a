import pytest

from sdd.plans.parse import parse_plan
from tests.unit.plans.reading import found, labels, warnings


def plan(*lines):
    return "\n".join(lines)


@pytest.mark.parametrize(
    "rest", [[], ["```sh", "make", "```"], ["```", "make", "```"], ["```sh", "make"]]
)
def test_a_task_hidden_by_an_open_fence_is_recovered_with_a_warning(rest):
    text = plan("## Task 1: A", "```sh", "make", "## Task 2: B", "Text.", *rest)
    assert found(text) == [("1", 1), ("2", 4)]
    (warning,) = warnings(text)
    assert warning.startswith("line 2: this code fence is still open at task 2 (line 4)")


def test_checklist_items_and_the_phase_above_them_are_recovered_too():
    text = plan("## Phase 1", "- [ ] T001 A", "```", "## Phase 2", "", "- [ ] T002 B")
    assert [task.context for task in parse_plan(text).tasks] == ["## Phase 1", "## Phase 2"]


def test_numbering_that_restarts_later_does_not_stop_a_recovery():
    text = plan("## Task 1: A", "```sh", "## Task 2: B", "## Task 1: C", "## Task 2: D")
    assert labels(text) == ["1", "2", "1", "2"]


def test_an_open_fence_that_hides_a_repeated_number_is_named():
    text = plan("## Task 1: A", "```sh", "## Task 1: B")
    assert labels(text) == ["1"]
    assert warnings(text)[0].startswith("line 2: this code fence seems to be left open")


def test_an_example_in_a_whole_fence_is_no_task():
    text = plan("## Task 1: A", "```md", "## Task 2: Example", "```", "## Task 2: B", "Text.")
    assert (found(text), warnings(text)) == ([("1", 1), ("2", 5)], [])


@pytest.mark.parametrize(("opens", "closes"), [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")])
def test_a_hidden_task_that_is_not_run_is_named(opens, closes):
    text = plan("## Task 1: A", opens, "## Task 2: B", closes)
    assert labels(text) == ["1"]
    assert warnings(text) == ["line 3: task 2 stands in a code block or comment, so it is not run"]


def test_a_document_with_fences_of_its_own_stays_inside_its_task():
    quoted = ["```markdown", "```sh", "make", "```", "## Usage", "## Task 1: Example", "```"]
    text = plan("## Task 1: A", *quoted, "Commit.", "## Task 2: B", "Text.")
    assert [(task.line, task.end_line) for task in parse_plan(text).tasks] == [(1, 9), (10, 11)]


def test_a_quoted_document_that_is_never_closed_stays_inside_its_task():
    quoted = ["```markdown", "```sh", "make", "```", "## Usage", "```sh", "run", "```"]
    text = plan("## Task 1: A", *quoted, "- [ ] Commit", "## Task 2: B", "Text.")
    assert [(task.line, task.end_line) for task in parse_plan(text).tasks] == [(1, 10), (11, 12)]
