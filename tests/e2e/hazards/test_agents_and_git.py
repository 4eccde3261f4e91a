"""Agents that do the wrong thing with git, and users who work on meanwhile."""

import pytest

from tests.support.project import USERS_REPO, finding

COMMIT = "echo $TASK > task-$TASK.txt; git add -A; git commit -qm 'By the agent'"


def move_users_branch(name):
    """With no sandbox, an agent can still go to the user's repository by its path."""
    users = f"git -C {USERS_REPO}"
    return f'{users} fetch -q "$PWD" HEAD; {users} update-ref refs/heads/{name} FETCH_HEAD'


def test_an_agent_that_moves_the_users_branch_is_found_out_even_across_a_kill(project):
    base = project.plan(1)
    project.on("implementer", sh=f"{COMMIT}; {move_users_branch('main')}")
    project.run(env={"SDD_FAULT": "before commit 1/0"}, code=-9)
    moved = project.git("rev-parse", "main")

    assert f"moved your branch main from {base[:7]} to {moved[:7]}" in project.run(code=3).stderr

    project.git("update-ref", "refs/heads/main", base)
    project.sdd("answer", "PLAN.md", "Undone.")
    project.run()
    assert project.git("rev-parse", "main") == base
    assert len(project.lines("Question")) == len(project.calls("implementer")) == 1


@pytest.mark.slow
def test_the_run_branch_and_earlier_work_survive_agents_that_move_and_reset(project):
    project.plan(2)
    project.on("implementer", task="1", sh=f"{COMMIT}; {move_users_branch('sdd/PLAN')}")
    look = f"git -C {USERS_REPO} rev-parse sdd/PLAN > '{project.folder}/in-review'"
    project.on("reviewer", task="1", sh=look)
    abandons = "git rebase -q --exec false HEAD~1"
    project.on("implementer", task="2", sh=f"git reset -q --hard HEAD~1; {COMMIT}; {abandons}")
    project.on("final-reviewer", sh=f"git status > '{project.folder}/status'")

    project.run()

    assert (project.folder / "in-review").read_text().strip() == project.git("rev-parse", "main")
    assert project.lines("Task 1: sdd/PLAN was moved without a review")
    assert project.lines("Task 2: the agent reset below its base")
    assert "rebas" not in (project.folder / "status").read_text()
    assert project.files() == ["PLAN.md", "task-1.txt", "task-2.txt"]
    assert project.git("log", "--glob=refs/sdd", "--format=%s").count("By the agent") == 2


@pytest.mark.slow
def test_the_users_own_commits_during_a_run_are_left_alone(project):
    project.plan(2)
    as_user = f"env -u GIT_REFLOG_ACTION git -C '{project.repo}'"
    commit = f"{as_user} commit -q --allow-empty -m Mine"
    project.on("implementer", task="1", sh=f"touch one; {commit}")
    project.on("implementer", task="2", sh=f"touch two; {as_user} switch -q sdd/PLAN; {commit}")

    assert "sdd/PLAN is checked out" in project.run(code=3).stderr

    assert [project.git("log", "-1", "--format=%s", b) for b in ("main", "sdd/PLAN")] == [
        "Mine"
    ] * 2
    assert not project.lines("Question")
    project.git("switch", "-qc", "mine")
    assert "where sdd did not put it" in project.run(code=3).stderr
    project.git("branch", "-f", "sdd/PLAN", "mine~1")
    project.run()
    assert len(project.calls("implementer")) == 2
    assert project.files() == ["PLAN.md", "one", "two"]


@pytest.mark.slow
def test_a_reviewer_may_run_the_checks_but_one_that_edits_tracked_files_is_void(project):
    project.commit({"deps.lock": "stale\n"})
    project.plan(1)
    project.env["SDD_CHECK"] = check = "touch coverage.out; echo fresh > deps.lock"
    project.on("reviewer", times=1, sh="echo mine | tee task-1.txt deps.lock > extra.txt")
    project.on("reviewer", times=1, sh="git rm -q PLAN.md; git commit -qm Sneaky")
    looks = f"{check}; cat *.txt > '{project.folder}/seen'"
    project.on("reviewer", sh=looks, result={"findings": [finding("No.")]})

    project.run("--budget", "0.02", code=3)  # so that the checks ran in an earlier process
    project.run("--budget", 9)

    edits, move = project.lines("Task 1: reviewer: its verdict is void")
    assert "changed deps.lock, task-1.txt;" in edits and "changed PLAN.md;" in move
    assert (project.folder / "seen").read_text() == "round 0\n"
    assert project.lines("Task 1: fix round 1/5 (1 addressed")
    assert "Sneaky" not in project.git("log", "--format=%s", "sdd/PLAN")
    assert project.git("diff", "--name-only", "main", "sdd/PLAN") == "task-1.txt"


@pytest.mark.slow
def test_no_change_completes_a_task_only_if_the_reviewer_confirms_it(project):
    project.plan(2)
    project.on("implementer", round=0, sh="true")
    project.on("implementer", round=1, sh="true")
    project.on("reviewer", task="2", result={"spec_compliant": False})

    project.run()

    assert all("The diff is empty" in call["prompt"] for call in project.calls("reviewer"))
    assert len(project.calls("implementer", task="1")) == 1
    resumed = [bool(call["resume"]) for call in project.calls("implementer", task="2")]
    assert resumed == [False, True, False]
    assert project.lines("Task 2: round 1 changed nothing")
    assert project.lines("Task 2: fix round 1/5 (0 addressed, 1 open")
    assert project.files() == ["PLAN.md", "task-2.txt"]


@pytest.mark.slow
def test_unadded_files_are_committed_and_checks_do_not_see_ignored_leftovers(project):
    project.commit({".gitignore": "local.cfg\n"})
    project.plan(1)
    lock = 'touch "$(git rev-parse --git-dir)/index.lock"'
    litter = "mkdir __pycache__; touch __pycache__/a.pyc"
    scaffold = "git init -q app; touch app/main.c"
    work = f"touch 'é -x.txt' needs local.cfg; {litter}; {scaffold}; {lock}"
    project.on("implementer", round=0, sh=work)
    project.on("implementer", round=1, sh="touch committed.cfg")

    project.run("--check", "test ! -e needs || test -e local.cfg || test -e committed.cfg")

    assert len(project.calls("implementer")) == 2
    assert "failed with exit code 1" in project.calls("implementer", round=1)[0]["prompt"]
    project.git("config", "core.quotePath", "false")
    kept = [".gitignore", "PLAN.md", "app/main.c", "committed.cfg", "needs", "é -x.txt"]
    assert project.files() == kept


@pytest.mark.slow
def test_a_hook_that_rewrites_is_retried_and_one_that_rejects_is_a_finding(project):
    project.plan(2)
    project.git("config", "core.hooksPath", ".husky/_")  # ignored, so no worktree comes with it
    project.write(".husky/_/.gitignore", "*\n")
    hook = project.write(
        ".husky/_/pre-commit",
        "#!/bin/sh\n"
        "if grep -q round task-1.txt; then echo formatted > task-1.txt; exit 1; fi\n"
        "if [ -e secret ]; then echo 'no secrets, please'; exit 1; fi\n",
    )
    hook.chmod(0o755)
    project.on("implementer", task="2", round=0, sh="touch secret wanted")
    project.on("implementer", task="2", round=1, sh="rm secret")

    project.run()

    assert project.git("show", "sdd/PLAN:task-1.txt") == "formatted"
    assert len(project.calls("implementer", task="1")) == 1
    assert "no secrets, please" in project.calls("implementer", round=1)[0]["prompt"]
    assert project.files() == ["PLAN.md", "task-1.txt", "wanted"]
    assert "wanted" in project.calls("reviewer", task="2")[0]["prompt"]


@pytest.mark.slow
def test_an_agent_that_deletes_dot_git_cannot_turn_sdd_on_a_repository_further_up(project):
    project.plan(1)
    project.git("init", "-q", cwd=project.home)
    project.git("add", ".gitconfig", cwd=project.home)
    project.git("commit", "-qm", "Dotfiles", cwd=project.home)
    with (project.home / ".gitconfig").open("a") as file:
        file.write("# not committed yet\n")
    project.on("implementer", sh="rm -rf .git; touch task-1.txt")

    project.run()

    assert project.git("symbolic-ref", "HEAD", cwd=project.home).startswith("refs/heads/")
    assert project.git("diff", "--name-only", cwd=project.home) == ".gitconfig"
    assert project.files() == ["PLAN.md", "task-1.txt"]
