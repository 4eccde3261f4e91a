"""`--in-place` is an ordinary run that lands on the current branch."""

import pytest

from tests.support.project import KILL_SDD, USERS_REPO, plan_text

AS_USER = 'env -i PATH="$PATH" HOME="$HOME" sh -c'
CHECK = "test ! -e broken"


def as_user(script):
    return f"(cd {USERS_REPO} && {AS_USER} '{script}')"


@pytest.fixture
def project(project):
    project.commit({"PLAN.md": plan_text(2), "notes.txt": "old\n"})
    project.git("switch", "-qc", "work")
    return project


def test_the_users_edits_and_drafts_stay_theirs(project):
    edits = as_user("echo mine > notes.txt; echo mine > draft; git add notes.txt")
    project.on("implementer", task="1", times=1, sh=f"touch half; {edits}; {KILL_SDD}")
    project.run("--in-place", code=-9)

    project.run()

    assert project.files("work") == ["PLAN.md", "half", "notes.txt", "task-1.txt", "task-2.txt"]
    assert project.git("show", "work:notes.txt") == "old"
    assert project.git("status", "--short").splitlines() == ["M  notes.txt", "?? draft"]
    assert not project.git("branch", "--list", "sdd/*")


@pytest.mark.slow
@pytest.mark.parametrize("role", ["reviewer", "final-reviewer"])
def test_a_commit_that_the_user_makes_meanwhile_is_merged_and_checked(project, role):
    project.on(role, times=1, sh=as_user("touch broken; git add broken; git commit -qm Mine"))
    project.on("implementer", prompt_has="merging it with", sh="git rm -q broken")

    project.run("--in-place", "--check", CHECK)

    assert "Mine" in project.git("log", "--format=%s") and "broken" not in project.files("work")
    assert project.status()["head"] == project.git("rev-parse", "work")
    assert not project.git("status", "--short")
    assert "1 commit from" in project.sdd("audit", "PLAN.md").stdout


@pytest.mark.slow
def test_work_that_conflicts_with_an_uncommitted_edit_waits_on_a_branch(project):
    project.on(
        "implementer", task="1", sh=f"echo new > notes.txt; {as_user('echo mine >notes.txt')}"
    )

    assert "uncommitted changes to notes.txt" in project.run("--in-place", code=3).stderr
    assert (project.repo / "notes.txt").read_text() == "mine\n"
    assert project.git("show", "sdd/PLAN:notes.txt") == "new"

    assert "only waits to reach the branch" in project.sdd("skip", "PLAN.md", "1", code=2).stderr
    project.git("stash", "-q")
    project.run()
    assert (project.repo / "notes.txt").read_text() == "new\n"
    assert len(project.calls("implementer")) == 2 and not project.git("branch", "--list", "sdd/*")


@pytest.mark.slow
def test_it_has_jobs_skip_and_sync(project):
    project.commit({"PLAN.md": plan_text(3).replace("Do thing", "**Depends on:** none\n\nDo")})
    project.git("branch", "-f", "main")
    project.on("implementer", task="3", sh="touch half", result={"status": "BLOCKED"})
    project.on("arbiter", decide={"action": "stop"})
    project.run("--in-place", "--jobs", "3", code=3)
    project.sdd("skip", "PLAN.md", "3")
    project.git("switch", "-q", "main")
    project.commit({"trunk.txt": "new\n"})

    project.sdd("sync", "PLAN.md")

    assert len({call["cwd"] for call in project.calls("implementer")}) == 3
    assert project.files("work") == [
        "PLAN.md",
        "notes.txt",
        "task-1.txt",
        "task-2.txt",
        "trunk.txt",
    ]
    assert not (project.repo / "task-1.txt").exists() and not project.git("status", "--short")


@pytest.mark.slow
def test_a_commit_that_the_user_takes_back_does_not_return(project):
    project.run("--in-place", "--step", code=3)
    project.git("reset", "-q", "--hard", "HEAD^")
    assert "work was moved back" in project.run(code=3).stderr
    assert not (project.repo / "task-1.txt").exists()


@pytest.mark.slow
def test_a_finished_run_whose_work_is_gone_is_not_called_accepted_again(project):
    project.run("--in-place")
    project.git("commit", "--amend", "-qm", "Reworded")
    project.run()
    project.git("reset", "-q", "--hard", "HEAD~2")
    assert "work was moved back" in project.run(code=3).stderr


@pytest.mark.slow
@pytest.mark.parametrize("point", ["after apply task-1.txt", "after update the index"])
def test_a_killed_landing_is_completed(project, point):
    project.on("implementer", task="1", sh="touch task-1.txt z; git rm -q notes.txt")
    project.run("--in-place", env={"SDD_FAULT": point}, code=-9)
    project.run()
    assert project.files("work") == ["PLAN.md", "task-1.txt", "task-2.txt", "z"]
    assert not project.git("status", "--short")
