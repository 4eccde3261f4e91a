"""With several jobs, a task's implementer starts while the task before it is reviewed."""

import pytest

from tests.support.project import KILL_SDD, USERS_REPO, finding

REJECTS = {"quality_approved": False, "findings": [finding("It is wrong.")]}
WRITTEN = '"$HOME"/written'
AWAIT_TASK_2 = f"for n in $(seq 600); do test -e {WRITTEN} && break; sleep 0.1; done"
WRITES = f"cat task-1.txt > task-2.txt; touch {WRITTEN}"
MORE = pytest.mark.exhaustive


@pytest.fixture
def chain(project):
    project.plan(2)
    return project


def test_the_next_task_is_written_during_the_review_and_never_two_ahead(project):
    project.plan(3)
    project.on("implementer", task="2", sh=WRITES)
    project.on("reviewer", task="1", sh=f"{AWAIT_TASK_2}; sleep 0.5")
    project.run("--jobs", "3")
    ledger = project.ledger()

    def place(start):
        return next(at for at, line in enumerate(ledger) if line.startswith(start))

    assert place("Task 2: implementer starts early") < place("Task 1: reviewed")
    assert place("Task 1: complete") < place("Task 2: started") < place("Task 3:")
    assert len(project.calls("implementer")) == 3
    assert project.git("rev-list", "--count", "main..sdd/PLAN") == "3"
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fix", "second", "writers"),
    [
        ("echo fixed > task-1.txt", "", 1),
        ("echo fixed > task-1.txt", "echo mine > task-1.txt", 2),
        ("echo fixed > task-1.txt; git commit -qa --amend -m Again", "", 1),
    ],
    ids=["merged", "conflict", "amended"],
)
def test_early_work_is_reviewed_on_top_of_the_fix_before_it(chain, fix, second, writers):
    chain.on("implementer", task="1", round=1, sh=fix)
    chain.on("implementer", prompt_has="The merge is in your folder", sh="echo fixed > task-1.txt")
    chain.on("implementer", task="2", sh=f"{WRITES}; {second}")
    chain.on("reviewer", task="1", sh=AWAIT_TASK_2, result=REJECTS)
    chain.on("reviewer", task="2", sh='cp task-1.txt "$HOME"/seen')
    chain.run("--jobs", "2")
    assert (chain.home / "seen").read_text() == "fixed\n"
    assert chain.git("show", "sdd/PLAN:task-1.txt") == "fixed"
    assert chain.git("show", "sdd/PLAN:task-2.txt") == "round 0"
    assert len(chain.calls("implementer", task="2")) == writers
    chain.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_skipped_task_does_not_slip_in_through_the_next(chain):
    chain.on("implementer", task="2", sh=WRITES)
    chain.on("reviewer", task="1", sh=f"{AWAIT_TASK_2}; cd {USERS_REPO} && sdd skip PLAN.md 1 >&2")
    chain.run("--jobs", "2")
    assert chain.git("log", "--format=%s", "sdd/PLAN", "--", "task-1.txt") == ""
    assert chain.git("show", "sdd/PLAN:task-2.txt") == ""
    chain.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_early_work_outlasts_a_kill_and_counts_for_nothing_before_its_turn(chain):
    recorded = f"grep -q 'implementer for task 2' {USERS_REPO}/.smartpowers/sdd/PLAN/progress.md"
    chain.on("reviewer", times=1, sh=f"until {recorded}; do sleep 0.1; done; {KILL_SDD}")
    chain.run("--jobs", "2", code=-9)
    assert chain.files() == ["PLAN.md"]
    chain.sdd("audit", "PLAN.md")
    chain.run("--jobs", "1")
    assert len(chain.calls("implementer")) == 2
    assert chain.files() == ["PLAN.md", "task-1.txt", "task-2.txt"]
    chain.sdd("audit", "PLAN.md")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "is_kept"),
    [
        (("steer", "PLAN.md", "Use tabs.", "--task", "2"), False),
        pytest.param(("steer", "PLAN.md", "Tabs.", "--task", "1"), True, marks=MORE),
        pytest.param(("overrule", "PLAN.md", "R1", "Use tabs."), False, marks=MORE),
        (("run", "PLAN.md", "--redo", "2"), False),
    ],
    ids=["steered", "another-steered", "overruled", "redone"],
)
def test_early_work_is_dropped_if_the_user_redirects_it_before_its_turn(chain, command, is_kept):
    chain.on("implementer", task="2", times=1, sh=f"touch early.txt {WRITTEN}")
    pause = f"{AWAIT_TASK_2}; cd {USERS_REPO} && sdd pause PLAN.md >&2"
    chain.on("reviewer", task="1", times=1, sh=pause, result={"unverified": ["Tabs or spaces?"]})
    chain.run("--jobs", "2", code=3)
    chain.sdd(*command)
    chain.run()
    assert ("early.txt" in chain.files()) == is_kept
    assert ("task-2.txt" in chain.files()) != is_kept
    chain.sdd("audit", "PLAN.md")
