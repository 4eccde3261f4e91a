from sdd.domain.results import TaskGuidance
from sdd.domain.task_graph import MAX_BATCH, critical_path, schedule, waits
from tests.unit.domain.story import task


def needing(id, *others, **more):
    return task(id, depends_on=others, **more)


def order(groups):
    return ["".join(group.ids) for group in groups]


def test_tasks_that_state_nothing_run_in_plan_order():
    assert waits([task("1"), task("2"), task("3")], ()) == {
        "1": {},
        "2": {"1": "plan order"},
        "3": {"2": "plan order"},
    }


def test_a_task_waits_for_its_dependencies_and_for_those_that_share_a_file():
    tasks = [needing("1", files=("a",)), needing("2"), needing("3", "2", files=("a",))]
    assert waits(tasks, ()) == {"1": {}, "2": {}, "3": {"1": "shares a", "2": "dependency"}}


def test_a_dependency_on_a_later_task_changes_the_order():
    assert order(schedule([needing("1", "2"), needing("2")], {})) == ["2", "1"]


def test_the_plan_wins_where_pre_flight_would_make_a_cycle():
    guidance = {"1": TaskGuidance(id="1", depends_on=("2",))}
    assert order(schedule([needing("1"), needing("2", "1")], guidance)) == ["1", "2"]


def test_depending_on_a_ticked_task_means_depending_on_its_dependencies():
    tasks, ticked = [needing("1"), needing("3", "2")], [needing("2", "1")]
    assert waits(tasks, ticked)["3"] == {"1": "dependency"}


def test_a_batch_never_moves_a_task_ahead_of_one_that_it_needs():
    first, batches = [needing("1"), needing("2")], [["1", "3"]]
    assert order(schedule([*first, needing("3")], {}, batches)) == ["13", "2"]
    assert order(schedule([*first, needing("3", "2")], {}, batches)) == ["1", "2", "3"]


def test_a_long_batch_is_split():
    ids = [str(number) for number in range(MAX_BATCH + 1)]
    groups = schedule([task(id) for id in ids], {}, [ids])
    assert [len(group.tasks) for group in groups] == [MAX_BATCH, 1]


def test_the_critical_path_is_the_longest_chain():
    tasks = [needing("1"), needing("2"), needing("3", "2"), needing("4", "1", "3")]
    assert order(critical_path(schedule(tasks, {}))) == ["2", "3", "4"]
