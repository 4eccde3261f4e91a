"""Resuming after the user, and not only a crash, has had a hand in things."""

import pytest

from tests.support.project import finding, plan_text

BLOCKED = {"status": "BLOCKED"}


def test_forgotten_flags_close_no_finding(project):
    project.plan(1, "## Validation Commands\n- `true`")
    project.on("implementer", round=0, sh="touch bad")
    project.on("implementer", round=2, sh="rm bad")
    project.run("--check", "test ! -e bad", "--budget", "0.03", "--max-tier", "sonnet", code=3)
    assert "this run keeps its max_tier, checks" in project.run("--budget", 9).stderr
    assert "opus" not in {call["tier"] for call in project.calls()}
    assert "bad" not in project.files()


@pytest.mark.slow
def test_a_check_that_the_user_drops_gets_a_line(project):
    project.plan(1)
    project.run("--check", "echo one", "--budget", "0.01", code=3)
    project.run("--check", "echo two", "--budget", 9)
    assert project.lines("Note: the user dropped the check `echo one`")


@pytest.mark.slow
def test_an_answer_goes_to_the_question_that_still_stands(project):
    project.plan(1)
    project.on("preflight", times=1, result={"stop": "Which database?"})
    project.on("implementer", times=1, result=BLOCKED)
    project.on("arbiter", decide={"action": "stop", "what": "Drop the table?"})
    project.run(code=3)
    project.write("PLAN.md", plan_text(1, "Use SQLite."))
    project.run(code=3)
    said = project.sdd("answer", "PLAN.md", "Yes").stdout
    assert "Drop the table?" in said and "Which database?" not in said


@pytest.mark.slow
def test_a_redo_does_not_lose_what_the_final_review_had_found(project):
    project.plan(1)
    project.on("final-reviewer", times=1, result={"findings": [finding("The parts disagree.")]})
    project.on("re-reviewer", times=1, addressed=False)
    project.on("arbiter", decide={"action": "stop"})
    project.run(code=3)
    project.run("--redo", "1")
    assert "The parts disagree." in project.calls("implementer")[-1]["prompt"]
    assert project.lines("Final: fix round 1/1 (1 addressed, 0 open")
    assert project.status()["questions"] == []
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_in_place_takes_over_neither_the_users_files_nor_a_rewritten_branch(project):
    project.plan(2)
    project.git("switch", "-qc", "feature")
    project.run("--in-place", "--budget", "0.03", code=3)
    project.write("secret.env", "mine\n")

    left_at = project.git("rev-parse", "--short=7", "HEAD")
    project.git("commit", "--amend", "-m", "In my own words")
    assert f"git reset --keep {left_at}" in project.run(code=3).stderr
    assert project.git("log", "-1", "--format=%s") == "In my own words"
    project.git("reset", "--keep", left_at)
    project.run("--budget", 9)
    assert len(project.calls()) == 6 and "secret.env" not in project.files("feature")
