"""No prompt holds the same text twice, whoever wrote it."""

import re
from collections import Counter

import pytest

from tests.support.project import finding

HEAD = "The <introduction> of it.\n\n## Global Constraints\n- The <constraint> on it."


def said(name):
    return f"The <{name}> is this."


def report(name, status="DONE"):
    lists = {field: [said(f"{name}-{field}")] for field in ("decisions", "observations")}
    texts = {field: said(f"{name}-{field}") for field in ("summary", "report", "tests")}
    concerns = [said(f"{name}-concern"), f"On two lines,\n{said(f'{name}-doubt')}"]
    return {"status": status, "concerns": concerns * (status != "DONE"), **lists, **texts}


def rule(project, question, action, **more):
    what = {"action": action, "what": said(f"{question}-ruling"), "why": said(f"{question}-why")}
    project.on("arbiter", question=question, decide=what, **more)


def repeats(project):
    found = set()
    for call in project.calls():
        marks = Counter(re.findall(r"The <([\w-]+)>", call["prompt"]))
        found |= {(call["role"], call["question"], mark) for mark, n in marks.items() if n > 1}
    return "; ".join(sorted(map(str, found)))


@pytest.fixture
def project(project):
    project.plan(2, HEAD)
    return project


@pytest.mark.parametrize(
    ("status", "question", "action"),
    [
        ("DONE_WITH_CONCERNS", "concerns", "fix"),
        ("DONE_WITH_CONCERNS", "concerns", "note"),
        ("BLOCKED", "blocked", "escalate"),
        ("NEEDS_CONTEXT", "needs-context", "stop"),
    ],
)
def test_an_implementers_doubts_and_their_rulings(project, status, question, action):
    first = report("first", status) | {"concerns": report("first", status)["concerns"][1:]}
    project.on("implementer", times=1, result=first, token=None)
    rule(project, question, action)
    if action == "stop":
        project.run(code=3)
        project.sdd("answer", "PLAN.md", said("answer"))
    project.run()

    assert not repeats(project)
    assert said("first-doubt") in project.calls("arbiter")[0]["prompt"]
    assert said("first-doubt") in project.calls("reviewer")[0]["prompt"]
    if action != "note":
        decided = said("answer" if action == "stop" else f"{question}-ruling")
        assert decided in project.calls("implementer")[1]["prompt"]


def test_findings_through_every_round_and_into_the_next_task(project):
    mandated = finding(said("mandated")) | {"plan_mandated": True}
    review = {"findings": [mandated], "check_by_hand": [said("by-hand")]}
    project.on("implementer", times=1, result=report("first"))
    project.on("reviewer", times=1, result=review)
    project.on("re-reviewer", task="1", addressed=False)
    project.on("reviewer", result={"findings": [finding(said("minor"), "minor")]})
    project.on("final-reviewer", result={"findings": [finding(said("final"))]})
    rule(project, "plan-mandated", "fix")
    rule(project, "breaker", "carry")
    project.run()

    assert not repeats(project)
    assert said("plan-mandated-ruling") in project.calls("re-reviewer")[0]["prompt"]
    assert said("breaker-ruling") in project.calls("reviewer", task="2")[0]["prompt"]


def test_the_users_own_words(project):
    review = {"findings": [finding(said("minor"), "minor")], "unverified": [said("unverified")]}
    project.on("reviewer", times=1, result=review)
    rule(project, "unverified", "note")
    project.run()
    project.sdd("steer", "PLAN.md", said("steer"))
    project.sdd("fix", "PLAN.md", "--deferred", "-m", said("request"))
    project.sdd("overrule", "PLAN.md", "R1", said("overruling"))
    project.run()

    assert not repeats(project)
    for mark in ("minor", "request", "overruling"):
        assert any(said(mark) in call["prompt"] for call in project.calls("implementer"))


def test_a_task_with_retries_and_feedback(project):
    issue = {"severity": "high", "text": said("issue"), "repro": "test -e fixed"}
    project.on("implementer", round=2, sh="touch fixed")
    project.on("implementer", round=0, result=report("first", "DONE_WITH_CONCERNS"))
    project.on("judge", times=1, result={"score": 2, "issues": [issue]})
    project.sdd("do", said("task"))
    project.sdd("do", "--feedback", said("feedback"))

    assert not repeats(project)


def test_a_check_that_fails_as_it_did_on_the_base(project):
    project.commit({"check.sh": f"echo '{said('output')}'; exit 1"})
    project.run("--check", "sh check.sh")

    assert not repeats(project)
    assert said("output") in project.calls("reviewer")[0]["prompt"]
