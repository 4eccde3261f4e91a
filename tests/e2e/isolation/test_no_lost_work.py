"""What is accepted holds all that was reviewed, and a run is found again when things move."""

import os
import shutil

import pytest

from tests.e2e.run.test_jobs import FREE, graph, landed
from tests.support.project import KILL_SDD, plan_text


def test_a_scaffolded_repository_is_committed_as_files(project):
    project.plan(1)
    scaffold = "git init -q web; cd web; touch page; git add -A; git commit -qm Scaffold; cd .."
    project.on("implementer", sh=f"{scaffold}; git add -A; git commit -qm All")
    project.run()
    assert project.files() == ["PLAN.md", "web/page"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "give_up", ["git merge --abort", "git reset -q --hard", "git rm -qf only-2; git commit -qam M"]
)
def test_a_merge_that_the_resolver_gives_up_is_done_again(project, give_up):
    graph(project, FREE, FREE)
    project.on("implementer", prompt_has="conflict", sh=f"{give_up}; echo both > shared")
    project.on("implementer", task="1", sh="echo 1 | tee only-1 > shared")
    project.on("implementer", task="2", sh=f"{landed(project, 1)}; echo 2 | tee only-2 > shared")
    project.run("--jobs", "2")
    assert project.files() == ["PLAN.md", "only-1", "only-2", "shared"]
    assert project.git("show", "sdd/PLAN:shared") == "both"


@pytest.mark.slow
def test_two_worktrees_with_their_own_plans_have_two_runs(project):
    project.plan(1)
    project.git("worktree", "add", "-q", "-b", "other", other := project.folder / "other")
    (other / "PLAN.md").write_text(plan_text(2))
    project.git("commit", "-qam", "Another plan", cwd=other)

    project.run("--budget", "0.02", code=3)
    project.run("--budget", 9, cwd=other)
    project.run("--budget", 9)
    for checkout in (other, project.repo):
        project.sdd("finish", "PLAN.md", "--merge", cwd=checkout)

    assert project.files("main") == ["PLAN.md", "task-1.txt"]
    assert project.files("other") == ["PLAN.md", "task-1.txt", "task-2.txt"]


@pytest.mark.slow
def test_a_paused_plan_that_is_renamed_is_not_paid_for_again(project):
    project.plan(2)
    project.run("--budget", "0.03", code=3)
    project.git("mv", "PLAN.md", "NEXT.md")
    project.sdd("run", "NEXT.md", "--budget", 9)
    assert len(project.calls()) == 6
    assert project.status("NEXT.md")["state"] == "complete"


@pytest.mark.slow
def test_a_repository_that_is_moved_after_a_kill_keeps_the_interrupted_work(project):
    project.plan(1)
    project.on("implementer", times=1, sh=f"touch half; {KILL_SDD}; sleep 60")
    project.run(code=-9)
    project.repo = project.repo.rename(project.folder / "moved")
    project.run()
    assert project.files() == ["PLAN.md", "half", "task-1.txt"]


@pytest.mark.slow
@pytest.mark.parametrize("hook", [False, True])
def test_a_long_message_safecrlf_and_odd_leftovers_stop_nothing(project, hook):
    project.plan(2)
    for key in ("core.autocrlf", "core.safecrlf"):
        project.git("config", key, "true")
    if hook:
        project.write(".git/hooks/pre-commit", "#!/bin/sh\n").chmod(0o755)
    project.on("implementer", result={"commit_message": "Long\n\n" + "word " * 30_000})
    project.run("--check", r"touch $'caf\xe9'")
    assert project.files() == ["PLAN.md", "task-1.txt", "task-2.txt"]
    assert len(project.git("log", "-1", "--format=%b", "sdd/PLAN")) > 140_000


@pytest.mark.slow
def test_a_read_only_folder_that_a_check_leaves_is_removed(project):
    if os.getuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root may remove anything, and setpriv is not installed")
    project.plan(2)
    project.wrapper = ["setpriv", "--bounding-set=-dac_override,-fowner"] * (os.getuid() == 0)
    check = "mkdir -p cache/mod && touch cache/mod/a && chmod -R a-w cache"
    project.run("--check", check, "--budget", "0.03", code=3)
    project.sdd("finish", "PLAN.md", "--discard", "--yes")
    assert not list((project.home / ".cache/sdd/worktrees").iterdir())
