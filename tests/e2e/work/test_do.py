import json

import pytest


def issue(severity, text="Something", **more):
    return {"severity": severity, "text": text, **more}


def scores(project, *judgements):
    for round, judgement in enumerate(judgements):
        result = judgement if isinstance(judgement, dict) else {"score": judgement}
        project.on("judge", times=1, result={"issues": [issue("high", f"Issue {round}")]} | result)


def tiers(project, role):
    return [call["tier"] for call in project.calls(role)]


@pytest.fixture
def project(project):
    project.commit({"code.txt": "old\n", "other.txt": "old\n"})
    return project


def test_a_task_is_done_uncommitted_and_the_users_changes_are_left_alone(project):
    project.write("other.txt", "stashed\n")
    project.git("stash")
    project.write("staged.txt", "the user's\n")
    project.git("add", "staged.txt")
    project.write("other.txt", "the user's\n")
    index = (project.repo / ".git" / "index").read_bytes()
    refs = project.git("show-ref", "main", "stash")
    project.on("triage", result={"tier": "haiku", "why": "one line", "persona": "architect"})
    rubric = {"criteria": [{"name": "Brevity", "weight": 2}], "checklist": [{"text": "Is it new?"}]}
    project.on("meta-judge", result=rubric)
    project.on("implementer", sh="echo new > code.txt", result={"key_changes": ["Made it new"]})
    closing = project.sdd("do", "Renew the code", "--strict", "--budget", "7").stdout

    assert (project.repo / ".git" / "index").read_bytes() == index
    assert project.git("show-ref", "main", "stash") == refs
    assert project.git("status", "--short") == "M code.txt\n M other.txt\nA  staged.txt"
    assert [call["tier"] for call in project.calls()] == ["sonnet", "haiku", "haiku", "haiku"]
    [writer], [judge] = project.calls("implementer"), project.calls("judge")
    assert str(project.repo) not in (writer["cwd"], judge["cwd"])
    assert writer["prompt"].startswith("Reason first")
    assert "check yourself against the evidence" in writer["prompt"].splitlines()[-1]
    assert "architect" in writer["prompt"]
    assert "Brevity" not in writer["prompt"]
    for expected in ("Brevity (weight 2)", "Is it new?", "Made it new", "+new", "- staged.txt"):
        assert expected in judge["prompt"]
    for secret in ("+the user's", "4.0", "threshold"):
        assert secret not in judge["prompt"]
    assert not any(
        "strict" in call["prompt"] or "--budget" in call["prompt"] for call in project.calls()
    )
    for expected in ("PASS", "haiku  4.50", "- code.txt", "- Made it new"):
        assert expected in closing


@pytest.mark.slow
def test_the_rubric_is_written_meanwhile_from_the_files_as_they_were(project):
    mark, seen = project.home / "written", project.home / "seen"
    wait = "for _ in $(seq 900); do test -e {} && break; sleep 0.02; done".format
    project.on("implementer", sh=f"echo new > code.txt; touch {mark}; {wait(seen)}; cp {seen} saw")
    project.on("meta-judge", sh=f"{wait(mark)}; test -e {mark} && cp code.txt {seen}")
    project.sdd("do", "Renew the code")
    assert (project.repo / "saw").read_text() == "old\n"
    assert "there before" not in project.calls("judge")[0]["prompt"]


@pytest.mark.slow
@pytest.mark.parametrize("doubt", [{"tie_break": True}, {"checkable": False}])
def test_the_meta_judge_goes_one_tier_up_when_triage_was_in_doubt(project, doubt):
    project.on("triage", result=doubt)
    project.sdd("do", "Improve it")
    assert (tiers(project, "meta-judge"), tiers(project, "judge")) == (["opus"], ["sonnet"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "flags", "verdicts"),
    [
        ({"score": 4.0}, [], ["PASS"]),
        ({"score": 3.0, "issues": [issue("medium"), issue("low")]}, [], ["ACCEPTED"]),
        ({"score": 3.9, "issues": [issue("low")]}, ["--strict"], ["FAIL", "PASS"]),
        ({"score": 3.9}, [], ["FAIL", "PASS"]),
        ({"score": 3.5, "issues": [issue("low", breaks_requirement=True)]}, [], ["FAIL", "PASS"]),
    ],
)
def test_the_discretion_band(project, first, flags, verdicts):
    scores(project, first)
    result = json.loads(project.sdd("do", "Renew", "--json", *flags).stdout)
    assert [attempt["verdict"] for attempt in result["attempts"]] == verdicts
    assert set(tiers(project, "implementer")) == {"sonnet"}
    if verdicts == ["ACCEPTED"]:
        assert [finding["severity"] for finding in result["deferred"]] == ["medium", "low"]


@pytest.mark.slow
def test_a_failed_essential_item_caps_the_score(project):
    checklist = [{"text": "Tidy?"}, {"text": "Does it run?", "essential": True}]
    project.on("meta-judge", result={"checklist": checklist})
    scores(project, {"score": 5, "checklist_failed": [2]}, {"score": 5, "checklist_failed": [1]})
    result = json.loads(project.sdd("do", "Renew", "--json").stdout)
    assert [attempt["score"] for attempt in result["attempts"]] == [1, 5]
    assert "Does it run?" in project.calls("implementer")[1]["prompt"]


@pytest.mark.slow
def test_three_fresh_retries_escalate_on_low_scores_and_then_give_up(project):
    project.on("triage", result={"tier": "haiku"})
    scores(project, 2.9, 3.5, {"score": 3.5, "misunderstood": True}, 2)
    closing = project.sdd("do", "Renew", code=1).stdout
    assert tiers(project, "implementer") == ["haiku", "sonnet", "sonnet", "opus"]
    assert tiers(project, "judge") == tiers(project, "implementer")
    assert len(project.calls("meta-judge")) == 1
    last = project.calls("implementer")[3]
    assert (last["resume"], "Issue 2" in last["prompt"]) == (None, True)
    for history in ("Issue 2", "round 2", "Fix round", "there before"):
        assert history not in project.calls("judge")[3]["prompt"]
    assert "Issue 3" in closing.partition("Still open")[2]
    assert "--feedback" in closing.partition("Options")[2]


@pytest.mark.slow
def test_model_skips_triage_and_only_proposes_escalation_but_feedback_goes_up(project):
    scores(project, 2, 2, 2, 2, 3.5)
    assert "try --model sonnet" in project.sdd("do", "Renew", "--model", "haiku", code=1).stdout
    assert project.calls("triage") == []
    project.sdd("do", "--feedback", "Use a table", "--model", "haiku")
    assert tiers(project, "implementer") == ["haiku"] * 4 + ["sonnet"] * 2
    assert len(project.calls("meta-judge")) == 1


@pytest.mark.slow
def test_feedback_reopens_a_pass_once(project):
    project.sdd("do", "Something older")
    project.sdd("do", "-", stdin="Renew the code\n")
    for _ in range(2):
        project.sdd("do", "--feedback", "Shorter, please")
    assert tiers(project, "implementer") == ["sonnet", "sonnet", "opus"]
    for call in project.calls()[-2:]:
        assert "Shorter, please" in call["prompt"]
        assert "Renew the code" in call["prompt"]


@pytest.mark.slow
def test_a_finished_task_is_done_again_only_if_the_files_have_changed(project):
    (project.home / "task.md").write_bytes(b"\xef\xbb\xbfRenew the code\r\n")
    project.sdd("do", f"@{project.home}/task.md")
    assert "already finished" in project.sdd("do", "Renew the code").stderr
    assert len(project.calls()) == 4
    (project.repo / "task-change.txt").unlink()
    project.sdd("do", stdin="Renew the code")
    assert len(project.calls()) == 8
    assert "do-renew-the-code-2" in project.sdd("status").stdout


@pytest.mark.slow
def test_a_failing_check_overrules_the_judge_and_its_litter_is_no_part_of_the_change(project):
    project.on("implementer", round=0, sh="touch bug")
    project.on("implementer", round=1, sh="mv bug good")
    shown = project.sdd("do", "Renew", "--check", "touch litter; ! test -e bug", "--json").stdout
    result = json.loads(shown)
    assert [attempt["verdict"] for attempt in result["attempts"]] == ["checks failed", "PASS"]
    assert result["files"] == ["good"]


@pytest.mark.slow
def test_stricter_terms_or_another_model_are_no_replay(project):
    scores(project, {"score": 3.4, "issues": []})
    assert "ACCEPTED" in project.sdd("do", "Renew").stdout
    assert "PASS" in project.sdd("do", "Renew", "--strict").stdout
    project.sdd("do", "Renew", "--model", "opus")
    assert tiers(project, "implementer") == ["sonnet", "sonnet", "opus"]


@pytest.mark.slow
def test_work_that_was_thrown_away_after_a_kill_is_done_again(project):
    project.sdd("do", "Renew", env={"SDD_FAULT": "before journal fact finished-0"}, code=-9)
    (project.repo / "task-change.txt").unlink()
    project.sdd("do", "Renew")
    assert (project.repo / "task-change.txt").exists()


@pytest.mark.slow
def test_feedback_keeps_the_checks_and_leaves_out_what_the_user_did_meanwhile(project):
    project.env["SDD_REQUIRE_GREEN"] = "false"
    project.sdd("do", "Renew", "--check", "test -e never")
    project.write("unrelated.txt", "committed\n")
    project.git("add", "unrelated.txt")
    project.git("commit", "-m", "Other work")
    project.write("wip.txt", "not committed\n")
    project.sdd("do", "--feedback", "Shorter", "--budget", "0.01", code=3)
    closing = project.sdd("do", "--feedback", "Shorter", "--budget", 9).stdout

    assert "Failing since before the run\n  - test -e never" in closing
    assert "Files changed\n  - task-change.txt\n\n" in closing
    judge = project.calls("judge")[-1]["prompt"]
    assert "+round 0" in judge and "- wip.txt" in judge and "`test -e never`" in judge
    assert "+committed" not in judge and "+not committed" not in judge
