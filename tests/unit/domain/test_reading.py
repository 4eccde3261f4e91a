import pytest

from sdd.domain.reading import faults, with_ids
from sdd.domain.results import PreflightResult, ReadTask

PLAN = "# Garden\n\n- Dig\n- Sow\n"


def task(line, end_line, **more):
    return ReadTask(title="A", line=line, end_line=end_line, **more)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"reading": [task(0, 1)]}, "no range"),
        ({"reading": [task(4, 5)]}, "1 to 4"),
        ({"reading": [task(4, 3)]}, "no range"),
        ({"reading": [task(3, 4), task(4, 4)]}, "overlaps"),
        ({"reading": [task(4, 4), task(3, 3)]}, "order"),
        ({"reading": [task(2, 2)]}, "no text"),
        ({"reading": [task(3, 3, id="../a")]}, "id of its own"),
        ({"reading": [task(3, 3, id="a"), task(4, 4, id="A")]}, "id of its own"),
        ({"reading": [task(3, 3)], "tasks": [{"id": "1", "depends_on": ["7"]}]}, "name task 7"),
    ],
)
def test_a_reading_that_does_not_fit_the_plan_is_refused(answer, words):
    (fault,) = faults(PreflightResult(**answer), (), PLAN)
    assert words in fault


def test_ids_count_from_one_unless_the_guess_is_confirmed():
    guess = [task(3, 3, id="M0"), task(4, 4, id="M1")]
    assert [read.id for read in with_ids([task(3, 3), task(4, 4)], guess)] == ["M0", "M1"]
    assert [read.id for read in with_ids([task(4, 4)], guess)] == ["1"]
