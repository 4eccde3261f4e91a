"""`sdd run --lean`: most tasks get checks and no review of their own."""

import pytest

from tests.support.project import finding

TEST = "def test_a():\n    assert 1 + 1 == 2\n"


def test_only_a_hard_task_and_one_that_weakens_a_test_are_reviewed(project):
    project.commit({"test_a.py": TEST})
    project.plan(3)
    project.on("preflight", result={"tasks": [{"id": "2", "tier": "opus"}]})
    project.on("implementer", task="3", sh="printf 'def test_a():\\n    pass\\n' > test_a.py")
    dry_run = project.run("--dry-run").stdout
    assert "8 dispatches to come" in dry_run and "own reviews: 5 dispatches" in dry_run
    assert "up to 33% with --jobs 2" in dry_run
    assert "Task 1: checks only" in project.run("--lean", "--check", "true").stdout
    assert "Task 1: checks only" in project.sdd("report", "PLAN.md", "-o", "-").stdout
    assert [call["task"] for call in project.calls("reviewer")] == ["2", "3"]
    endings = [project.lines(f"Task {n}: complete")[0].rpartition(", ")[2] for n in "123"]
    assert endings == ["checks only)", "review clean)", "review clean)"]
    assert "Task 1: checks only" in project.sdd("audit", "PLAN.md").stdout


@pytest.mark.slow
def test_checks_still_gate_and_the_final_review_gets_the_whole_fix_loop(project):
    project.plan(2)
    project.on("implementer", task="1", round=0, sh="touch broken")
    project.on("implementer", task="1", sh="rm broken; touch one")
    project.on("final-reviewer", result={"findings": [finding("It is wrong.")]})
    project.on("re-reviewer", times=2, addressed=False)
    project.run("--lean", "--step", "--check", "test ! -e broken", code=3)
    assert "without a review" in project.sdd("audit", "PLAN.md").stdout
    project.run()
    assert not project.calls("reviewer")
    assert len(project.calls("re-reviewer")) == 3
    assert "broken" not in project.files()
    project.sdd("audit", "PLAN.md")
