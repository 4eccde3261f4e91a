"""The user outranks rulings, and can send findings or their own words through the loop."""

import json
import signal

import pytest

import sdd
from tests.e2e.steering.conftest import (
    APPEND,
    WRITE,
    Gate,
    audit,
    implemented,
    live,
    prompts,
    rule_on,
)
from tests.support.project import finding, plan_text


def fix(project, *args, **options):
    return project.sdd("fix", "PLAN.md", *args, **options)


@pytest.fixture
def project(project):
    project.plan(2)
    project.on("implementer", task=None, sh=APPEND)
    return project


def test_an_overruled_ruling_is_retired_everywhere_and_its_work_repaired(project):
    rule_on(project, "1", "Indent with tabs", affects=["2"])
    done = project.run()
    assert "[R1] Task 1: Indent with tabs" in done.stdout
    assert "sdd overrule PLAN.md R1" in done.stdout and "sdd fix PLAN.md -m" in done.stdout
    assert project.status()["rulings"][0]["id"] == "R1"

    for _ in range(2):
        project.sdd("overrule", "PLAN.md", "r1", "Indent with spaces")
    assert "not finished" in project.sdd("finish", "PLAN.md", "--merge", code=2).stderr
    earlier = len(project.calls())
    project.run()

    repair, review, final = project.calls()[earlier:]
    assert [c["role"] for c in (repair, review, final)] == [
        *("implementer", "re-reviewer", "final-reviewer")
    ]
    assert "now withdrawn: Indent with tabs" in repair["prompt"]
    assert "Indent with spaces" in final["prompt"] and "with tabs" not in final["prompt"]
    assert project.git("show", "sdd/PLAN:fixes.txt") == "fixed"
    for command in (("report", "PLAN.md", "-o", "-"), ("status", "PLAN.md", "--json")):
        shown = project.sdd(*command).stdout
        assert "Indent with spaces" in shown and "with tabs" not in shown
    assert audit(project)["ok"]


@pytest.mark.slow
def test_only_the_latest_overruling_of_a_ruling_holds(project):
    rule_on(project, "1", "Indent with tabs")
    project.run()
    for words in ("Two spaces", "Four spaces"):
        project.sdd("overrule", "PLAN.md", "R1", words)
    project.run()
    project.sdd("overrule", "PLAN.md", "R1", "Two spaces")
    project.run()

    _, repair = prompts(project, "implementer", task=None)
    assert "withdrawn too: Four spaces" in repair
    final = prompts(project, "final-reviewer")[-1]
    assert "Two spaces" in final and "Four spaces" not in final and audit(project)["ok"]


@pytest.mark.slow
def test_nothing_to_fix_starts_no_task(project):
    project.run("--step", code=3)
    assert "nothing new" in fix(project, "--deferred", code=2).stderr
    assert implemented(project) == ["1"]


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--until", "1"), 3)])
def test_a_fix_that_is_killed_after_its_result_is_not_paid_for_again(project, flags, code):
    project.run("--step", code=3)
    args = ("-m", "Add more tests.", *flags)
    fault = {"SDD_FAULT": "after journal fact paused-*\nafter journal fact finished*"}
    fix(project, *args, env=fault, code=-signal.SIGKILL)
    paid = project.roles()

    for _ in range(2):
        assert "has just been fixed" in fix(project, *args, code=code).stderr

    assert project.roles() == paid
    assert project.git("show", "sdd/PLAN:fixes.txt") == "fixed" and audit(project)["ok"]


@pytest.mark.slow
def test_the_same_words_are_fixed_again_after_other_work(project):
    project.run()
    for text in ("Add more tests.", "Add a flag.", "Add more tests."):
        assert "has just been fixed" not in fix(project, "-m", text).stderr
    assert project.git("show", "sdd/PLAN:fixes.txt").split() == ["fixed"] * 3


@pytest.mark.slow
def test_overruling_what_no_work_has_touched_needs_no_repair(project):
    found = {
        "severity": "important",
        "text": "Names clash",
        "ruling": "Call it foo",
        "tasks": ["2"],
    }
    project.on("preflight", result={"findings": [found], "checks": ["true"]})
    project.run("--step", code=3)
    assert "no ruling R2" in project.sdd("overrule", "PLAN.md", "R2", "No", code=2).stderr

    project.sdd("overrule", "PLAN.md", "R1", "Call it bar")
    project.run()

    assert implemented(project) == ["1", "2"]
    for prompt in prompts(project, task="2"):
        assert "Call it bar" in prompt and "Call it foo" not in prompt


@pytest.mark.slow
def test_overruling_during_the_final_review_is_not_accepted_unrepaired(project):
    rule_on(project, "1", "Indent with tabs")
    project.on("final-reviewer", sh=(gate := Gate(project)).sh)
    with live(project, gate):
        project.sdd("overrule", "PLAN.md", "R1", "Indent with spaces")
    assert "fixes.txt" in project.files() and len(project.lines("Result:")) == 1
    assert audit(project)["ok"]


@pytest.mark.slow
def test_overruling_a_parked_finding_takes_it_off_the_list(project):
    found = [finding("The key is in the code.", plan_mandated=True)]
    project.on("reviewer", task="1", result={"findings": found})
    project.run()
    assert len(project.status()["parked"]) == 1

    project.sdd("overrule", "PLAN.md", "R1", "Read it from the environment")
    assert audit(project)["ok"]
    project.run()

    assert "The key is in the code." in prompts(project, "implementer")[-1]
    assert project.status()["parked"] == [] and audit(project)["ok"]


@pytest.mark.slow
def test_an_edit_of_a_task_wins_over_an_earlier_ruling(project):
    rule_on(project, "1", "Name it greet", affects=["2"])
    project.run("--step", code=3)
    project.write("PLAN.md", plan_text(2).replace("Do thing 2.", "Name it hello."))
    project.run()

    for prompt in prompts(project, task="2"):
        assert "takes the plan's place" not in prompt
        assert "Name it greet" in prompt.partition("the text wins")[2]


@pytest.mark.slow
def test_deferred_and_parked_findings_are_fixed_by_id_and_leave_the_list(project):
    nits = [finding("A typo.", "minor"), finding("A long line.", "minor")]
    project.on("reviewer", task="1", result={"findings": nits})
    project.on("reviewer", task="2", result={"findings": [finding("Unsafe.", plan_mandated=True)]})
    assert "[F1] Task 1, minor: A typo." in project.run().stdout
    typo, _ = project.status()["deferred"]

    result = json.loads(fix(project, typo["id"], "F3", "--json").stdout)
    assert [item["text"] for item in project.calls("re-reviewer")[0]["items"]] == [
        *("A typo.", "Unsafe.")
    ]
    assert ([f["short_id"] for f in result["deferred"]], result["parked"]) == (["F2"], [])
    assert "the decision" not in prompts(project, "implementer")[-1]
    assert "nothing new to fix" in fix(project, "F1").stderr

    fix(project, "--deferred")
    assert project.status()["deferred"] == []
    assert project.git("show", "sdd/PLAN:fixes.txt") == "fixed\nfixed"
    assert len(project.calls("final-reviewer")) == 3 and audit(project)["ok"]


@pytest.mark.slow
def test_what_the_user_asked_for_cannot_be_parked(project):
    project.run()
    project.on("re-reviewer", addressed=False, times=6)

    assert "Add a flag." in fix(project, "-m", "Add a flag.", code=1).stdout
    assert not project.calls("arbiter") and audit(project)["ok"]

    fix(project)
    assert project.status()["open"] == [] and audit(project)["ok"]


@pytest.mark.slow
def test_a_serious_finding_outside_a_fix_waits_for_the_final_review(project):
    project.run()
    elsewhere = finding("The parser drops rows.", outside_fix=True)
    project.on("re-reviewer", result={"findings": [elsewhere]})

    done = fix(project, "-m", "Add a flag.")

    assert "User: asks to fix F1: Add a flag." in project.ledger()
    assert "The parser drops rows." in prompts(project, "final-reviewer")[-1]
    assert "important: The parser drops rows." in done.stdout and audit(project)["ok"]


@pytest.mark.slow
def test_a_fix_that_breaks_a_check_is_mended_before_it_lands(project):
    project.forget_rules()
    project.on("implementer", task=None, round=1, sh="touch broken wanted")
    project.on("implementer", task=None, round=2, sh="rm broken")
    project.run("--check", "test ! -e broken")
    fix(project, "-m", "Add what I want.")
    assert "wanted" in project.files() and "broken" not in project.files()
    assert "Add what I want." in prompts(project, "final-reviewer")[-1]


@pytest.mark.slow
def test_a_fix_that_needs_no_change_is_judged_all_the_same(project):
    project.forget_rules()
    project.on("implementer", task=None, sh="true")
    project.run()
    fix(project, "-m", "Make sure that there is a file for task 1.")
    assert project.roles()[-3:] == ["implementer", "re-reviewer", "final-reviewer"]
    assert audit(project)["ok"]


@pytest.mark.slow
def test_a_fix_that_cannot_be_committed_starts_again_once_the_cause_is_gone(project):
    project.run()
    hook = project.write(".git/hooks/pre-commit", "#!/bin/sh\ntest ! -e fixes.txt\n")
    hook.chmod(0o755)
    assert "could not be committed" in fix(project, "-m", "More.", code=3).stderr
    hook.unlink()
    fix(project, "-m", "More.")
    assert project.git("show", "sdd/PLAN:fixes.txt") == "fixed" and audit(project)["ok"]


@pytest.mark.slow
def test_a_run_that_was_not_accepted_is_fixed_in_place(project):
    project.git("switch", "-qc", "work")
    project.on("final-reviewer", times=1, result={"findings": [finding("Not wired in.")]})
    project.on("re-reviewer", addressed=False, times=1)
    project.on("arbiter", decide={"action": "carry"})
    project.run("--in-place", code=1)

    fix(project, "F1")

    assert (project.repo / "fixes.txt").read_text() == "fixed\nfixed\n"
    assert project.roles()[-3:] == ["implementer", "re-reviewer", "final-reviewer"]
    assert audit(project)["ok"]


@pytest.mark.slow
def test_the_commands_are_functions(project, monkeypatch):
    monkeypatch.setattr("os.environ", project.env)
    project.on("implementer", sh=WRITE)
    here = {"cwd": project.repo}
    assert sdd.skip("PLAN.md", 2, **here).recorded
    assert sdd.run("PLAN.md", only=1, **here).state == "paused"
    assert not sdd.steer("PLAN.md", "Be brief.", **here).live
    result = sdd.fix("PLAN.md", message="Add a flag.", **here)
    assert [task.state for task in result.tasks] == ["complete", "skipped"]
    assert sdd.sync("PLAN.md", **here).head == result.head == project.git("rev-parse", "sdd/PLAN")
