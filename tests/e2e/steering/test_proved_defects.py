"""A proved defect must stay fixed whatever the user says later, unless they ask for it."""

import signal

import pytest

from tests.e2e.steering.conftest import audit, commit_on, prompts
from tests.support.project import finding, plan_text

FIXED = "grep -q fixed code || { echo 'got the wrong sum'; exit 1; }"
WRONG = "The sum is wrong whenever one of its terms is negative, and so is each total built on it"
SLOW = pytest.mark.slow


def rule(project, action, role="reviewer"):
    """Runs a plan in which the arbiter makes that ruling on a proved finding, as R1."""
    project.plan(2)
    project.on("implementer", task="1", round=0, sh="echo wrong > code")
    found = finding(WRONG, repro=FIXED, plan_mandated=action != "carry")
    project.on(role, times=1, result={"findings": [found]})
    project.on("arbiter", decide={"action": action, "what": "Use max."})
    if action == "fix":
        project.on("implementer", task="1", sh="echo fixed > code")
    elif (action, role) == ("carry", "reviewer"):
        project.on("implementer", task="2", sh="echo fixed > code")
    project.run(code=1 if role == "final-reviewer" else 0)
    project.forget_rules()


def overrule(project, words, action, code_becomes):
    project.forget_rules()
    project.on("arbiter", decide={"action": action, "what": f"As in: {words}"})
    project.on("implementer", sh=f"echo {code_becomes} $ROUND > code")
    project.sdd("overrule", "PLAN.md", "R1", words)


def texts(project, kind):
    return [found["text"].partition(" Ruling: ")[0] for found in project.status()[kind]]


@pytest.mark.parametrize(
    ("action", "role"),
    [
        ("park", "reviewer"),
        ("carry", "final-reviewer"),
        pytest.param("carry", "reviewer", marks=SLOW),
        pytest.param("fix", "reviewer", marks=SLOW),
    ],
)
def test_a_repair_that_leaves_or_brings_back_the_defect_is_not_accepted(project, action, role):
    rule(project, action, role)
    overrule(project, "Fix it, but without max.", "fix", "wrong")

    project.run(code=1)
    assert texts(project, "open") == [WRONG] and not texts(project, "parked")
    assert FIXED in prompts(project, "implementer")[-1] and audit(project)["ok"]

    project.forget_rules()
    project.on("implementer", sh="echo fixed at last > code")
    project.sdd("fix", "PLAN.md")
    assert project.git("show", "sdd/PLAN:code") == "fixed at last"
    assert "F1, addressed" in project.sdd("audit").stdout


@pytest.mark.slow
@pytest.mark.parametrize("action", ["fix", pytest.param("carry", marks=SLOW)])
def test_words_that_accept_the_behaviour_park_the_finding(project, action):
    rule(project, action)
    overrule(project, "That sum is intended.", "park", "wrong")

    assert f"(proved: its reproduction failed) {WRONG}" in project.run().stdout
    assert project.git("show", "sdd/PLAN:code") == "wrong 1"
    assert texts(project, "parked") == [WRONG]
    assert "1 finding, each by" in project.sdd("audit").stdout


@pytest.mark.slow
@pytest.mark.parametrize(("action", "code"), [("park", 0), ("fix", 1)])
def test_the_arbiter_says_if_the_user_asked_for_a_defect_that_is_back(project, action, code):
    rule(project, "fix")
    project.on("implementer", sh="echo wrong $$ > code")
    project.on("arbiter", decide={"action": action})

    project.sdd("fix", "PLAN.md", "-m", "Round the sum down.", code=code)

    _, asked = prompts(project, "arbiter")
    assert "Round the sum down." in asked and "wants this very behaviour" in asked
    told = [call["role"] for call in project.calls() if "only what came after" in call["prompt"]]
    assert told == ["final-reviewer"]
    assert texts(project, "open" if code else "parked") == [WRONG]
    assert len(project.calls("implementer", task=None)) == 1 + code
    assert audit(project)["ok"]


@SLOW
def test_the_latest_words_decide(project):
    rule(project, "park")
    overrule(project, "Fix it.", "fix", "wrong")
    project.run(code=1)

    overrule(project, "Leave it after all.", "park", "documented")
    project.run()
    assert texts(project, "parked") == [WRONG] and audit(project)["ok"]

    overrule(project, "No, do fix it.", "fix", "fixed")
    project.run()
    assert not texts(project, "parked") and audit(project)["ok"]
    assert [r["what"] for r in project.status()["rulings"]] == ["As in: No, do fix it."]


@pytest.mark.slow
def test_a_kill_after_the_new_ruling_loses_no_finding(project):
    rule(project, "park")
    overrule(project, "Fix it.", "fix", "fixed")
    project.run(env={"SDD_FAULT": "after journal fact fix-1/*ruling-*"}, code=-signal.SIGKILL)

    project.run()

    assert len(project.calls("arbiter")) == 2
    assert "F1, addressed" in project.sdd("audit").stdout
    repair = prompts(project, "implementer")[-1]
    assert "got the wrong sum\n</output>" in repair
    assert repair.count(WRONG) == prompts(project, "arbiter")[-1].count(WRONG) == 1


@pytest.mark.slow
@pytest.mark.parametrize("action", ["park", "carry"])
def test_whoever_decides_on_a_proved_finding_gets_its_reproduction(project, action):
    rule(project, action)
    later = prompts(project, task="2") if action == "carry" else prompts(project, "final-reviewer")

    [ruled] = prompts(project, "arbiter")
    assert "got the wrong sum\n</output>" in ruled
    assert {prompt.count(FIXED) for prompt in (ruled, *later)} == {1}


def leave_wrong(project, role, *more, **when):
    """No implementer fixes the defect, and only one judge notices it."""
    project.plan(2)
    project.on("implementer", sh="echo wrong $$ > code")
    project.on(role, times=1, result={"findings": [finding(WRONG, repro=FIXED), *more]}, **when)
    project.on("arbiter", question="breaker", decide={"action": "carry"})


def assert_not_accepted(project, *args):
    project.on("arbiter", decide={"action": "fix"})
    assert WRONG in project.run(*args, code=1).stdout
    assert texts(project, "open") == [WRONG] and audit(project)["ok"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tasks", "flags"),
    [
        (3, ()),
        pytest.param(2, ("--redo", "1"), marks=SLOW),
        pytest.param(1, ("--accept-plan",), marks=SLOW),
    ],
)
def test_a_final_finding_outlasts_a_change_of_tasks(project, tasks, flags):
    leave_wrong(project, "final-reviewer")
    project.run(code=1)
    (project.repo / "PLAN.md").write_text(plan_text(tasks))
    assert_not_accepted(project, *flags)


@SLOW
def test_a_finding_on_adopted_commits_outlasts_the_next_task(project):
    leave_wrong(project, "reviewer", task=None)
    project.run("--step", code=3)
    commit_on(project, "sdd/PLAN", {"code": "mine\n"})
    assert_not_accepted(project, "--adopt")


@pytest.mark.slow
def test_a_proved_finding_outlasts_a_final_review_that_was_cut_short(project):
    leave_wrong(project, "final-reviewer", finding("A bad name", plan_mandated=True))
    project.on("arbiter", times=1, decide={"action": "stop"})
    project.run(code=3)
    project.sdd("steer", "PLAN.md", "Rename nothing.")
    assert_not_accepted(project)


@pytest.mark.slow
@pytest.mark.parametrize("skipped", [False, pytest.param(True, marks=SLOW)])
def test_a_proved_finding_outlasts_a_redo_but_not_a_skip(project, skipped):
    leave_wrong(project, "reviewer", task="2")
    project.run(env={"SDD_FAULT": "after journal fact task-2/pass-0"}, code=-signal.SIGKILL)
    if skipped:
        project.sdd("skip", "PLAN.md", "2")
        assert WRONG not in project.run().stdout and not project.calls("arbiter")
    else:
        assert_not_accepted(project, "--redo", "2")


@pytest.mark.slow
def test_later_words_take_back_a_request_for_a_fix(project):
    leave_wrong(project, "final-reviewer")
    project.run(code=1)
    project.sdd("fix", "PLAN.md", code=1)
    assert len(project.calls("arbiter")) == 1

    project.sdd("fix", "PLAN.md", "-m", "I was wrong: that sum is intended.")

    assert texts(project, "parked") == [WRONG]
    assert "F1, parked" in project.sdd("audit").stdout


@pytest.mark.slow
def test_a_kill_after_parking_a_returned_defect_doubles_nothing(project):
    rule(project, "fix")
    project.on("implementer", sh="echo wrong > code")
    project.on("final-reviewer", result={"findings": [finding("A typo", severity="minor")]})
    args = ("fix", "PLAN.md", "-m", "Round the sum down.")
    project.sdd(*args, env={"SDD_FAULT": "after journal fact *ruling-*"}, code=-signal.SIGKILL)

    project.sdd(*args)

    assert (texts(project, "parked"), texts(project, "deferred")) == ([WRONG], ["A typo"])
    assert len(project.calls("arbiter")) == 2 and audit(project)["ok"]


@SLOW
def test_a_parked_finding_stays_with_its_task_when_the_plan_is_renumbered(project):
    def plan(*names):
        tasks = (f"### Task {n}: {name}\n\nAdd {name}.\n" for n, name in enumerate(names, 1))
        project.commit({"PLAN.md": "# Sums\n\n" + "\n".join(tasks)})

    found = finding(WRONG, plan_mandated=True)
    project.on("reviewer", task="2", result={"findings": [found]})
    for names in (("Parser", "Sum", "Printer"), ("Sum", "Printer"), ("Sum",)):
        plan(*names)
        project.run("--accept-plan")
        assert texts(project, "parked") == [WRONG]
