"""A verdict that contradicts itself does not pass."""

import json

import pytest

from tests.support.project import finding


def find_outside_the_final_fix(project):
    project.plan(1)
    project.on("final-reviewer", result={"findings": [finding("A gap")]})
    asides = [finding("SQL injection", "critical"), finding("A typo", "minor")]
    project.on("re-reviewer", result={"findings": [f | {"outside_fix": True} for f in asides]})


@pytest.mark.parametrize(("action", "code"), [("carry", 1), ("park", 0)])
def test_a_serious_finding_outside_the_final_fix_goes_to_the_arbiter(project, action, code):
    find_outside_the_final_fix(project)
    project.on("arbiter", decide={"action": action})
    result = json.loads(project.run("--json", code=code).stdout)
    assert [item["text"] for item in project.calls("arbiter")[0]["items"]] == ["SQL injection"]
    assert [found["text"] for found in result["deferred"]] == ["A typo"]
    assert "an arbiter rules" in project.calls("re-reviewer")[0]["prompt"]
    project.sdd("audit")


@pytest.mark.slow
def test_the_audit_finds_a_serious_finding_of_the_final_re_review_that_was_deferred(project):
    find_outside_the_final_fix(project)
    project.run()
    journal = project.journal()
    records = journal.read_text().splitlines(keepends=True)
    raised = (
        r.replace('"minor"', '"important"') if r.startswith('{"step"') else r for r in records
    )
    journal.write_text("".join(raised))
    assert '"A typo" is important, but was deferred' in project.sdd("audit", code=1).stdout


def scored(**scores):
    return {"criteria": [{"name": name, "score": score} for name, score in scores.items()]}


def issue(severity, **more):
    return {"issues": [{"severity": severity, "text": "Wrong", **more}]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("judgement", "score", "verdict"),
    [
        (scored(Right=1, Tidy=2), 1.25, "FAIL"),
        (scored(right=5, tidy=1), 4, "PASS"),
        (scored(Right=3, Tidy=5), 3.5, "ACCEPTED"),
        (scored(Right=5, Other=1), 3.4, "ACCEPTED"),
        (scored(Right=5, Tidy=5) | {"score": 2}, 2, "FAIL"),
        (scored(Right=None), 4.5, "PASS"),
        (issue("critical") | {"score": 4.1}, 4.1, "FAIL"),
        (issue("low", breaks_requirement=True), 4.5, "FAIL"),
    ],
)
def test_the_controller_works_out_the_verdict_of_do(project, judgement, score, verdict):
    project.commit({"code.txt": "old\n"})
    criteria = [{"name": "Right", "weight": 0.3}, {"name": "Tidy", "weight": 0.1}]
    project.on("meta-judge", result={"criteria": criteria})
    project.on("judge", times=1, result=judgement)
    first = json.loads(project.sdd("do", "Renew", "--json").stdout)["attempts"][0]
    assert (first["score"], first["verdict"]) == (score, verdict)


@pytest.mark.slow
def test_a_failed_checklist_item_that_does_not_exist_is_sent_back(project):
    project.commit({"code.txt": "old\n"})
    project.on("meta-judge", result={"checklist": [{"text": "Does it run?", "essential": True}]})
    project.on("judge", times=1, result={"checklist_failed": [0]})
    project.sdd("do", "Renew")
    assert "numbered 1 to 1" in project.calls("judge")[1]["prompt"]
