"""`sdd review`."""

import json

import pytest

from tests.support.project import finding, is_alive, wait_until

NAME, FIXES = "review-feature", "sdd/review-feature"


@pytest.fixture
def branch(project):
    """`feature` has one commit, and `main` has moved on since it left."""
    project.fork = project.commit({"app.txt": "one\n"})
    project.git("branch", "feature")
    project.commit({"elsewhere.txt": "main's own\n"})
    project.git("switch", "-q", "feature")
    project.head = project.commit({"app.txt": "one\ntwo\n"}, "Count to two")
    return project


def review(project, *flags, code=0):
    return json.loads(project.sdd("review", "--json", *flags, code=code).stdout)


def users_state(project):
    return project.git("status", "--porcelain"), project.git("rev-parse", "HEAD", "main")


def finds(project, *findings):
    project.on("final-reviewer", result={"findings": list(findings)})


def test_a_review_changes_nothing_and_its_verdict_holds_for_one_commit(branch):
    finds(branch, finding("It skips three.", plan_mandated=True), finding("A typo.", "minor"))
    branch.write("draft.txt", "not committed")
    before = users_state(branch)
    done = branch.sdd("review", code=1)
    assert f"Not accepted: feature at {branch.head[:7]}." in done.stdout
    assert "important: It skips three." in done.stdout.partition("Still open")[2]
    assert "minor: A typo." in done.stdout.partition("Deferred")[2]
    assert "will not see these uncommitted changes: draft.txt" in done.stderr
    assert users_state(branch) == before and not branch.git("branch", "--list", "sdd/*")
    [call] = branch.calls()
    assert "Count to two" in call["prompt"] and "+two" in call["prompt"]
    assert "elsewhere" not in call["prompt"] and "the plan" not in call["prompt"].lower()

    result = review(branch, code=1)
    assert (result["base"], result["head"], result["branch"]) == (branch.fork, branch.head, None)
    assert len(branch.calls()) == 1 and branch.status("feature") == result
    assert "It skips three." in branch.sdd("log", NAME).stdout
    branch.sdd("audit", NAME)
    branch.sdd("report", NAME, "-o", branch.folder / "page.html")
    assert "It skips three." in (branch.folder / "page.html").read_text()

    branch.forget_rules()
    later = branch.commit({"app.txt": "one\ntwo\nthree\n"})
    assert review(branch)["head"] == later and len(branch.calls()) == 2


def test_what_the_reviewer_leaves_to_a_person_is_shown(branch):
    branch.on("final-reviewer", result={"check_by_hand": ["Count aloud."]})
    assert "[ ] Final: Count aloud." in branch.sdd("review").stdout
    assert "[ ] Final: Count aloud." in branch.sdd("status", NAME).stdout


@pytest.mark.slow
def test_fixes_go_on_a_branch_of_their_own_and_reuse_the_review(branch):
    finds(branch, finding("It skips three."))
    branch.on("implementer", sh="echo three >> app.txt")
    review(branch, code=1)
    before = users_state(branch)
    said = branch.sdd("review", "--fix").stdout
    assert branch.roles() == ["final-reviewer", "implementer", "re-reviewer"]
    assert not any("the plan" in call["prompt"].lower() for call in branch.calls())
    assert "Accepted with fixes" in said and f"git merge --ff-only {FIXES}" in said
    assert "Fixed\n  - [F1] important: It skips three." in said
    assert users_state(branch) == before
    assert branch.git("rev-parse", f"{FIXES}^") == branch.head
    assert "2 commits, each reviewed" in branch.sdd("audit", NAME).stdout

    assert review(branch, code=1)["head"] == branch.head  # the user's commit still has the defect
    assert review(branch, "--fix")["branch"] == FIXES
    branch.sdd("finish", NAME, "--merge")
    assert (branch.repo / "app.txt").read_text() == "one\ntwo\nthree\n"
    assert "fix round 1" in branch.sdd("why", "app.txt:3").stdout
    assert "written" not in branch.sdd("why", "app.txt:2", code=None).stdout  # the user's own line


@pytest.mark.slow
def test_a_fix_that_does_not_work_is_not_accepted(branch):
    finds(branch, finding("It skips three."))
    branch.on("re-reviewer", addressed=False)
    branch.on("arbiter", decide={"action": "carry"})
    assert [f["text"] for f in review(branch, "--fix", code=1)["open"]] == ["It skips three."]
    branch.sdd("audit", NAME)


@pytest.mark.slow
def test_with_red_allowed_only_a_check_that_the_branch_broke_counts(branch):
    branch.env["SDD_SETUP"] = "touch ready"
    broken = "test -f ready && ! grep -q two app.txt"
    checks = ("--check", broken, "--check", "false", "--no-require-green")
    result = review(branch, *checks, code=1)
    assert [f["text"].split("`")[1] for f in result["open"]] == [broken]
    assert result["never_passed"] == ["false"]
    branch.on("implementer", sh="echo 2 > app.txt")
    assert "but `false` never passed" in branch.sdd("review", "--fix", *checks).stdout
    branch.sdd("audit", NAME)
    review(branch, "--fix", "--require-green", code=1)


@pytest.mark.slow
def test_a_setup_must_work_on_the_branch_but_need_not_on_its_base(branch):
    branch.env["SDD_SETUP"] = "grep -q nine app.txt"
    assert "setup" in branch.sdd("review", code=2).stderr and not branch.calls()
    branch.env["SDD_SETUP"] = "grep -q two app.txt"
    result = review(branch, "--fix")
    assert (result["never_passed"], result["branch"]) == ([], None)


@pytest.mark.slow
def test_a_fix_survives_kills_and_the_budget_and_pays_for_nothing_twice(branch):
    finds(branch, finding("It skips three."))
    for point in ("ledger started", "ledger final/pass-0", "ledger fixes"):
        branch.sdd("review", "--fix", env={"SDD_FAULT": f"after {point}"}, code=-9)
    assert review(branch, "--fix", "--budget", "0.02", code=3)["state"] == "paused"
    branch.sdd("audit", NAME)
    for point in ("before branch to *", "after step final/advance"):
        branch.sdd("review", "--fix", "--budget", 9, env={"SDD_FAULT": point}, code=None)
    assert review(branch, "--fix")["head"] == branch.git("rev-parse", FIXES)
    assert branch.roles() == ["final-reviewer", "implementer", "re-reviewer"]
    branch.sdd("audit", NAME)


def test_a_commit_made_during_the_review_is_said_to_be_outside_the_verdict(branch):
    users_commit = 'git -C "$HOME"/../repo commit -q --allow-empty -m Meanwhile'
    branch.on("final-reviewer", sh=f"unset GIT_REFLOG_ACTION; {users_commit}")
    said = branch.sdd("review").stdout
    assert f"feature at {branch.head[:7]}" in said and "does not cover" in said


@pytest.mark.slow
def test_a_review_can_be_detached(branch):
    finds(branch, finding("It skips three."))
    pid = review(branch, "--fix", "--detach")["pid"]
    wait_until(lambda: not is_alive(pid))
    assert branch.status(NAME)["state"] == "complete"


def test_commits_of_a_remote_default_branch_that_is_ahead_are_not_the_branchs_own(branch):
    branch.git("update-ref", "refs/remotes/origin/main", branch.head)
    branch.commit({"mine.txt": "mine\n"})
    assert review(branch)["base"] == branch.head

    branch.git("branch", "-m", "main", "develop")
    assert "name it with --base" in branch.sdd("review", code=2).stderr


def test_nothing_to_review_and_an_unknown_base_are_refused(project):
    assert "no commit yet" in project.sdd("review", code=2).stderr
    project.commit({"app.txt": "one\n"})
    assert "name an earlier commit with --base" in project.sdd("review", code=2).stderr
    assert "names no commit" in project.sdd("review", "--base", "nowhere", code=2).stderr
    project.write("app.txt", "two\n")
    assert "commit app.txt first" in project.sdd("review", code=2).stderr
    assert not (project.repo / ".git/sdd").exists()
