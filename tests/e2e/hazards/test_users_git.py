"""What a user ordinarily does to their repository while a run is there."""

import pytest

from tests.e2e.isolation.test_in_place import as_user


@pytest.mark.parametrize(
    "script",
    [
        "git branch -qD spike; git reflog expire --expire=now --all; git gc -q --prune=now",
        "git switch -qC spike main",
    ],
)
def test_the_run_goes_on_whatever_becomes_of_another_branch(project, script):
    project.plan(1)
    project.git("switch", "-qc", "spike")
    project.commit({"spike.txt": "mine\n"})
    project.git("switch", "-q", "main")
    project.on("implementer", sh=f"touch work; {as_user(script)}")
    project.run()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["PLAN", "do-work"])
def test_a_run_whose_commits_were_pruned_can_be_started_again(project, name):
    project.plan(1)
    project.write("draft", "mine\n")
    command = ("run", "PLAN.md") if name == "PLAN" else ("do", "Work")
    project.sdd(*command, env={"SDD_FAULT": "after journal fact */pass-0"}, code=-9)
    for ref in project.git("for-each-ref", "--format=%(refname)", "refs/sdd").split():
        project.git("update-ref", "-d", ref)
    project.git("gc", "-q", "--prune=now")

    if name == "PLAN":
        assert "sdd finish PLAN --discard" in project.sdd(*command, code=2).stderr
    project.sdd("finish", name, "--discard", "--yes")
    project.sdd(*command)


@pytest.mark.slow
def test_tasks_whose_work_the_user_dropped_are_no_longer_complete(project):
    project.plan(2)
    project.run()
    project.git("branch", "-f", "sdd/PLAN", "main")
    assert "--adopt" in project.run(code=3).stderr

    assert "no longer has the work of task 1, 2" in project.run("--adopt", code=3).stderr
    assert [task["state"] for task in project.status()["tasks"]] == ["pending", "pending"]
    project.run()
    assert project.files() == ["PLAN.md", "task-1.txt", "task-2.txt"]


@pytest.mark.slow
@pytest.mark.parametrize("point", ["after apply notes.txt", "after update the index"])
def test_a_merge_that_is_killed_half_way_completes(project, point):
    project.commit({"notes.txt": "old\n"})
    project.plan(1)
    project.on("implementer", sh="echo new > notes.txt; touch work")
    project.run()
    project.sdd("finish", "PLAN.md", "--merge", env={"SDD_FAULT": point}, code=-9)

    project.sdd("finish", "PLAN.md", "--merge")

    assert project.files("main") == ["PLAN.md", "notes.txt", "work"]
    assert not project.git("status", "--short")
