"""`sdd sync`, `--adopt`, and the audit of commits that are not the run's own."""

import pytest

from tests.e2e.steering.conftest import APPEND, WRITE, Gate, audit, commit_on, live, prompts
from tests.support.project import finding, plan_text


def sync(project, *args, **options):
    return project.sdd("sync", "PLAN.md", *args, **options)


def holds(project, commit, branch="sdd/PLAN"):
    return project.git("merge-base", commit, branch) == project.git("rev-parse", commit)


@pytest.fixture
def project(project):
    project.plan(2)
    project.env["SDD_CHECK"] = "test ! -e broken && ! (test -e old-name && test -e task-2.txt)"
    return project


def test_a_clean_sync_is_checked_and_the_final_review_sees_only_the_runs_change(project):
    project.run()
    project.commit({"theirs.txt": "A secret of main\n"})

    sync(project)

    assert holds(project, "main") and project.roles()[-2:] == ["final-reviewer"] * 2
    last = prompts(project, "final-reviewer")[-1]
    assert "task-1.txt" in last and "A secret of main" not in last
    assert "1 commit from main" in project.sdd("audit", "PLAN.md").stdout
    assert "already holds all of main" in sync(project).stderr
    assert len(project.calls("final-reviewer")) == 2


@pytest.mark.slow
def test_a_conflict_is_resolved_checked_and_reviewed_and_the_run_goes_on(project):
    project.run("--step", code=3)
    project.commit({"task-1.txt": "main's\n", "other.txt": "main's\n"})
    project.on("implementer", task=None, round=0, sh="echo both > task-1.txt; touch broken")
    project.on("implementer", task=None, round=1, sh="rm broken")

    sync(project)

    assert holds(project, "main") and project.git("show", "sdd/PLAN:task-1.txt") == "both"
    assert project.files() == ["PLAN.md", "other.txt", "task-1.txt", "task-2.txt"]
    assert "conflicts in task-1.txt" in prompts(project, "reviewer", task=None)[0]
    assert audit(project)["ok"]
    project.git("switch", "-q", "sdd/PLAN")
    assert "Sync 1" in project.sdd("why", "task-1.txt:1").stdout
    assert "Sync 1" not in project.sdd("why", "other.txt:1", code=None).stdout


@pytest.mark.slow
def test_a_clean_merge_that_breaks_a_check_is_never_accepted_unmended(project):
    project.run()
    project.commit({"old-name": ""})
    project.on("implementer", task=None, sh="true")
    assert "Not accepted" in sync(project, code=1).stdout
    assert audit(project)["ok"]


@pytest.mark.slow
def test_a_persons_commit_pauses_a_finished_run_until_it_is_adopted(project):
    project.run()
    mine = commit_on(project, "sdd/PLAN", {"mine.txt": "A bug\n"})
    for command in (("run",), ("sync",), ("fix", "-m", "More")):
        assert "--adopt" in project.sdd(command[0], "PLAN.md", *command[1:], code=3).stderr
    assert project.git("rev-parse", "sdd/PLAN") == mine and not audit(project, code=1)["ok"]
    project.on("reviewer", task=None, result={"findings": [finding("It has a bug.")]})
    project.on("implementer", task=None, sh=f"git reset -q --hard HEAD~1; {APPEND}")

    project.run("--adopt")

    assert holds(project, mine) and {"mine.txt", "fixes.txt"} <= set(project.files())
    assert "A bug" in prompts(project, "reviewer", task=None)[0]
    assert audit(project)["ok"]


@pytest.mark.slow
def test_a_commit_made_while_the_run_is_live_stays_on_the_branch(project):
    project.on("implementer", task="1", sh=f"{(gate := Gate(project)).sh}; {WRITE}")
    with live(project, gate, code=3) as process:
        mine = commit_on(project, "sdd/PLAN", {"task-1.txt": "mine\n"})
    assert "--adopt" in process.err and project.git("rev-parse", "sdd/PLAN") == mine
    project.on("implementer", task=None, sh="echo both > task-1.txt")

    project.run("--adopt")

    assert holds(project, mine) and project.git("show", "sdd/PLAN:task-1.txt") == "both"
    assert len(project.calls("implementer", task="1")) == 1 and audit(project)["ok"]


@pytest.mark.slow
def test_an_amended_or_rebased_branch_is_adopted_with_the_files_that_it_has(project):
    project.run()
    project.commit({"theirs.txt": "A secret of main\n"})
    project.git("rebase", "-q", "main", "sdd/PLAN")
    project.write("task-2.txt", "In my own words\n")
    project.git("commit", "-qa", "--amend", "-m", "Amended")
    mine = project.git("rev-parse", "HEAD")
    project.git("switch", "-q", "main")

    assert "was rewritten" in project.run("--adopt").stderr

    assert holds(project, mine) and project.git("diff", mine, "sdd/PLAN") == ""
    assert "A secret of main" not in prompts(project, "final-reviewer")[-1]
    assert audit(project)["ok"]


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--until", "2"), 3)])
def test_a_commit_that_a_person_dropped_is_neither_accepted_nor_put_back(project, flags, code):
    project.run(*flags, code=code)
    project.git("branch", "-f", "sdd/PLAN", "sdd/PLAN~1")
    assert "moved back" in project.run(code=3).stderr
    assert "no longer has the work of task 2" in project.run("--adopt", code=3).stderr
    project.sdd("skip", "PLAN.md", "2")
    project.run(env={"SDD_FAULT": "after journal fact adopt-1/landed"}, code=-9)

    project.run()

    assert project.files() == ["PLAN.md", "task-1.txt"] and audit(project)["ok"]
    assert "task-2.txt" in prompts(project, "reviewer", task=None)[0]


@pytest.mark.slow
def test_commits_after_a_run_in_place_can_be_adopted(project):
    project.git("switch", "-qc", "work")
    project.run("--in-place")
    mine = project.commit({"mine.txt": "Mine\n"})
    project.run("--adopt")
    assert project.status()["head"] == mine and audit(project)["ok"]


@pytest.mark.slow
def test_the_audit_accepts_the_targets_and_an_audited_runs_commits_and_no_others(project):
    project.commit({"B.md": plan_text(1).replace("Task 1", "Task 7")})
    project.sdd("run", "B.md")
    project.run()
    project.commit({"theirs.txt": ""})
    project.git("switch", "-q", "sdd/PLAN")
    for branch in ("main", "sdd/B"):
        project.git("merge", "-q", "--no-edit", branch)
    said = project.sdd("audit", "PLAN.md").stdout
    assert "1 commit from main" in said and "1 commit from the run B" in said

    project.commit({"sneaky.txt": ""}, "Sneaky")
    project.git("branch", "-f", "main")
    assert any("Sneaky" in text for text in audit(project, code=1)["exceptions"])
