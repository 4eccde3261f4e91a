"""Rules that an ordinary run never puts to the test."""

import shlex
import shutil

import pytest

from tests.support.project import finding, plan_text


@pytest.mark.parametrize("order", [(True, False), (False, True)])
def test_contradictory_verdicts_leave_a_finding_open(project, order):
    project.plan(1)
    project.on("reviewer", result={"findings": [finding("Wrong sum")]})
    verdicts = [{"id": "task-1:0.1", "addressed": addressed} for addressed in order]
    project.on("re-reviewer", round=1, result={"verdicts": verdicts})
    project.run()
    assert project.lines("Task 1: fix round 1/5 (0 addressed, 1 open")
    assert project.lines("Task 1: fix round 2/5 (1 addressed, 0 open")


@pytest.mark.slow
def test_a_landing_does_not_overwrite_a_commit_that_reached_the_branch_just_before(project):
    base = project.plan(1)
    theirs = project.git("commit-tree", "-p", base, "-m", "Somebody's work", f"{base}^{{tree}}")
    # A `git` that lets somebody else in between sdd's look at the branch and its move.
    git = shlex.quote(shutil.which("git"))
    move = f"{git} -C {shlex.quote(str(project.repo))} update-ref refs/heads/sdd/PLAN"
    script = f"""#!/bin/sh
case "$*" in
  *update-ref*" refs/heads/sdd/PLAN {base}"*) ;;
  *update-ref*" refs/heads/sdd/PLAN "*) {move} {theirs} ;;
esac
exec {git} "$@"
"""
    wrapper = project.folder / "bin" / "git"
    wrapper.parent.mkdir()
    wrapper.write_text(script)
    wrapper.chmod(0o755)

    project.run(env={"PATH": f"{wrapper.parent}:{project.env['PATH']}"}, code=3)

    assert project.git("rev-parse", "sdd/PLAN") == theirs


@pytest.mark.slow
def test_a_check_that_passed_on_one_commit_is_run_again_on_the_next(project):
    project.plan(1)
    project.on("implementer", round=0, sh="touch bug")
    project.on("implementer", round=1, sh="mv bug good")
    project.run("--check", "! test -e bug")
    assert "bug" not in project.files() and "good" in project.files()


@pytest.mark.slow
def test_a_stored_check_result_is_not_reused_for_other_work_in_the_same_round(project):
    project.plan(1)
    check = ("--check", "! test -e bug")
    project.run(*check, env={"SDD_FAULT": "before step task-1/round-0/review"}, code=-9)
    project.write("PLAN.md", plan_text(1).replace("Do thing", "Do another thing"))
    project.on("implementer", round=0, sh="touch bug")
    project.on("implementer", round=1, sh="mv bug good")
    project.run(*check, "--accept-plan")
    assert project.lines("Task 1: fix round 1/5 (1 addressed, 0 open")
    assert "bug" not in project.files()
