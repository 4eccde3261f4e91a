"""`sdd fix` and `sdd sync` join a run that is live."""

import json
import signal

import pytest

from sdd.store.paths import RunIndex
from sdd.store.run import locked
from tests.e2e.steering.conftest import APPEND, WRITE, Gate, audit, live, prompts
from tests.support.project import finding, wait_until

pytestmark = pytest.mark.slow
WORDS = "Call it a basket."


def fix(project, *args, **options):
    return project.sdd("fix", "PLAN.md", "-m", WORDS, *args, **options)


def waiting(project):
    return list((project.journal().parent / "inbox").glob("*.json"))


def assert_fixed_once(project):
    assert project.git("show", "sdd/PLAN:fixes.txt") == "fixed"
    assert project.lines("Result")[-1] == "Result: accepted" and audit(project)["ok"]
    assert not waiting(project)


@pytest.fixture
def project(project):
    project.on("implementer", task=None, sh=APPEND)
    return project


def test_requests_wait_for_the_task_in_progress_and_a_repeat_sends_nothing(project):
    project.plan(3)
    project.on("reviewer", task="1", result={"findings": [finding("A poor name", "minor")]})
    project.on("implementer", task="2", sh=f"{(gate := Gate(project)).sh}; {WRITE}")

    with live(project, gate):
        project.commit({"news.txt": "On main\n"})
        first = fix(project, "--deferred", "--budget", "9")
        assert "will fix 2 findings" in first.stdout and "keeps the settings" in first.stderr
        assert not json.loads(fix(project, "--deferred", "--json").stdout)["recorded"]
        synced = project.sdd("sync", "PLAN.md", "--detach")
        assert "will merge in main" in synced.stdout and not synced.stderr
        assert "nothing new" in project.sdd("sync", "PLAN.md").stdout
        wait_until(lambda: not waiting(project))
        said = project.sdd("status", "PLAN.md").stdout.partition("not done yet")[2]
        assert f"fix F2: {WORDS}" in said and "merge in main" in said

    assert "not done yet" not in project.sdd("status", "PLAN.md").stdout
    assert [call["task"] for call in project.calls("implementer")] == ["1", "2", None, "3"]
    assert WORDS not in prompts(project, "reviewer", task="2")[0]
    assert WORDS in prompts(project, "final-reviewer")[0]
    assert "news.txt" in project.files() and len(project.lines("User: asks to merge")) == 1
    assert_fixed_once(project)


def test_a_request_during_the_final_review_comes_before_the_verdict(project):
    project.plan(1)
    project.on("final-reviewer", sh=(gate := Gate(project)).sh)
    with live(project, gate):
        fix(project)
    assert [WORDS in prompt for prompt in prompts(project, "final-reviewer")] == [False, True]
    assert len(project.lines("Result")) == 1
    assert_fixed_once(project)


def test_a_request_that_a_run_ends_without_reading_is_carried_out_by_its_sender(project):
    project.plan(1)
    project.run()
    (paths,) = RunIndex(project.repo, project.repo / ".git", None).all()
    with locked(paths):  # as a run does between its last look at the inbox and its exit
        sender = project.start("fix", "PLAN.md", "-m", WORDS)
        wait_until(lambda: waiting(project))
    assert "Accepted" in sender.communicate(timeout=120)[0] and sender.returncode == 0
    assert_fixed_once(project)


@pytest.mark.parametrize(
    "point",
    ["before delete inbox/*", pytest.param("after step fix-1/*", marks=pytest.mark.exhaustive)],
)
def test_a_run_that_is_killed_over_a_request_acts_on_it_once(project, point):
    project.plan(1)
    project.on("implementer", task="1", sh=f"{(gate := Gate(project)).sh}; {WRITE}")
    with project.start("run", "PLAN.md", env={"SDD_FAULT": point}) as doomed:
        gate.wait()
        sender = project.start("fix", "PLAN.md", "-m", WORDS)
        wait_until(lambda: WORDS in project.journal().read_text())
        gate.open()
        assert doomed.wait(timeout=120) == -signal.SIGKILL
    sender.communicate(timeout=120)
    project.run()
    assert sender.returncode == 0
    assert_fixed_once(project)
