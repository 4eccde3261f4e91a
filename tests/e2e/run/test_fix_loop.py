import re

import pytest

from tests.support.project import finding

SPAN = r"commits \w{7}\.\.\w{7}"


def reject(project, *findings, task="1", **result):
    verdict = {"spec_compliant": False, "findings": list(findings)}
    project.on("reviewer", task=task, result=verdict | result)


def test_a_fix_resumes_the_implementer_and_gets_a_scoped_review(project):
    project.plan(1)
    project.on("implementer", round=0, sh="echo first > first.txt")
    reject(project, finding("Off by\none", location="a.py:3"), finding("A nit", "minor"))
    project.run()

    fixer, scoped = project.calls(round=1)
    assert (fixer["role"], fixer["resume"]) == ("implementer", "implementer-1")
    assert "Off by\none (a.py:3)" in fixer["prompt"]
    assert "A nit" not in fixer["prompt"]
    assert (scoped["role"], scoped["resume"], scoped["items"]) == (
        "re-reviewer",
        None,
        fixer["items"],
    )
    assert "task-1.txt" in scoped["prompt"]
    assert "first.txt" not in scoped["prompt"]
    [line] = project.lines("Task 1: fix round")
    assert re.fullmatch(rf"Task 1: fix round 1/5 \(1 addressed, 0 open; {SPAN}\)", line)
    assert "Task 1: minor (deferred): A nit" in project.ledger()
    assert "Task 1: minor (deferred): A nit" in project.calls("final-reviewer")[0]["prompt"]
    report = (project.workspace() / "task-1-report.md").read_text()
    assert report.index("round 0.") < report.index("round 1.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("review", "rounds"),
    [
        ({"spec_compliant": False}, 1),
        ({"quality_approved": False, "findings": [finding("A nit", "minor")]}, 1),
        ({"findings": [finding("Approved, but this is serious", "critical")]}, 1),
        ({"findings": [finding("A nit", "minor")]}, 0),
    ],
)
def test_what_starts_the_loop(project, review, rounds):
    project.plan(1)
    project.on("reviewer", result=review)
    project.run()
    assert len(project.lines("Task 1: fix round")) == rounds


@pytest.mark.slow
def test_an_implementer_that_cannot_be_resumed_is_replaced_at_the_same_tier(project):
    project.plan(1)
    project.on("implementer", token=None)
    reject(project, finding("Wrong sum"))
    project.run()
    [fixer] = project.calls("implementer", round=1)
    assert (fixer["resume"], fixer["tier"]) == (None, "sonnet")
    for expected in ("Do thing 1.", "Report of task 1, round 0.", "Wrong sum"):
        assert expected in fixer["prompt"]


@pytest.mark.slow
def test_omitted_findings_stay_open_breakage_joins_and_asides_are_deferred(project):
    project.plan(1)
    reject(project, finding("First"), finding("Second"))
    verdicts = [{"id": "task-1:0.1", "addressed": True}, {"id": "unknown", "addressed": True}]
    new = [finding("Broke it"), finding("Elsewhere", outside_fix=True)]
    project.on("re-reviewer", round=1, result={"verdicts": verdicts, "findings": new})
    project.run()
    first, second = project.lines("Task 1: fix round")
    assert re.fullmatch(rf".* 1/5 \(1 addressed, 2 open — Second; Broke it; {SPAN}\)", first)
    assert "2/5 (2 addressed, 0 open;" in second
    assert "Task 1: important (deferred): Elsewhere" in project.ledger()


@pytest.mark.slow
def test_five_rounds_escalate_and_then_the_breaker_parks(project):
    project.plan(1)
    project.on("preflight", result={"tasks": [{"id": "1", "tier": "haiku"}]})
    reject(project, finding("Stubborn"))
    project.on("re-reviewer", addressed=False)
    closing = project.run().stdout

    writers = project.calls("implementer")
    assert [call["tier"] for call in writers] == ["haiku"] * 4 + ["sonnet"] * 2
    assert [call["resume"] for call in writers] == [None, *["implementer-1"] * 3, None, None]
    for expected in ("You now own this task", "4 attempts", "Report of task 1, round 3."):
        assert expected in writers[4]["prompt"]
    assert project.roles()[-3:] == ["re-reviewer", "arbiter", "final-reviewer"]
    assert len(project.lines("Task 1: fix round")) == 5
    parked = "Task 1: parked — Stubborn — Ruling: the reason — the cost"
    assert parked in project.ledger()
    assert parked in project.calls("final-reviewer")[0]["prompt"]
    assert re.fullmatch(rf"Task 1: complete \({SPAN}, 1 parked\)", project.lines("Task 1: c")[0])
    assert "Stubborn" in closing.partition("Parked")[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "models"),
    [
        (["--model", "haiku"], {"haiku"}),
        (["--model", "my-model"], {"my-model"}),
        (["--max-tier", "sonnet"], {"sonnet"}),
    ],
)
def test_model_and_max_tier_hold_every_role_down(project, flags, models):
    project.plan(1)
    reject(project, finding("Stubborn"))
    project.on("re-reviewer", times=3, addressed=False)
    project.run(*flags)
    assert project.calls("implementer", round=4)
    assert {call["model"] for call in project.calls()} == models


@pytest.mark.slow
def test_a_load_bearing_finding_is_carried_to_the_next_task_or_the_final_fix(project):
    project.plan(2)
    reject(project, finding("Bad schema"))
    reject(project, finding("Bad index"), task="2")
    project.on("re-reviewer", task=None)
    project.on("re-reviewer", addressed=False)
    project.on("arbiter", decide={"action": "carry", "what": "Add the column"})
    project.run()
    for role in ("implementer", "reviewer"):
        assert "Bad schema Ruling: Add the column" in project.calls(role, task="2")[0]["prompt"]
    for role in ("implementer", "re-reviewer"):
        [last] = project.calls(role, task=None)
        assert [item["text"] for item in last["items"]] == ["Bad index Ruling: Add the column"]


@pytest.mark.slow
@pytest.mark.parametrize(("action", "rounds"), [("fix", 1), ("note", 0)])
def test_the_arbiter_resolves_what_the_reviewer_could_not_verify(project, action, rounds):
    project.plan(1)
    project.on("reviewer", result={"unverified": ["The route is registered"]})
    project.on("arbiter", question="unverified", decide={"action": action})
    project.run()
    assert len(project.calls("implementer", round=1)) == rounds
    assert len(project.lines("Ruling")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("action", "ending"), [("fix", "review clean)"), ("park", "1 parked)")])
def test_the_arbiter_rules_on_a_defect_that_the_plan_orders(project, action, ending):
    project.plan(1)
    reject(project, finding("MD5 for passwords", plan_mandated=True))
    project.on("arbiter", question="plan-mandated", decide={"action": action})
    project.run()
    assert project.roles()[2:4] == ["reviewer", "arbiter"]
    assert len(project.calls("implementer", round=1)) == (action == "fix")
    assert project.lines("Task 1: complete")[0].endswith(ending)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("addressed", "action", "code"), [(True, None, 0), (False, "park", 0), (False, "carry", 1)]
)
def test_the_final_review_gets_one_wave(project, addressed, action, code):
    project.plan(1)
    findings = [finding("Not wired in"), finding("Twice", "critical"), finding("Typo", "minor")]
    project.on("final-reviewer", result={"findings": findings})
    project.on("re-reviewer", addressed=addressed)
    project.on("arbiter", question="breaker", decide={"action": action})
    closing = project.run(code=code).stdout

    wave = ["final-reviewer", "implementer", "re-reviewer"]
    assert project.roles()[3:] == wave + ["arbiter"] * (not addressed)
    assert [item["text"] for item in project.calls()[4]["items"]] == ["Not wired in", "Twice"]
    assert "task-change.txt" in project.files()
    assert "Final: minor (deferred): Typo" in project.ledger()
    assert ("Still open" in closing) == bool(code)
    dispatched = len(project.calls())
    project.run(code=code)
    assert len(project.calls()) == dispatched
