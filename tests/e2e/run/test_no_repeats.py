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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_task_with_retries_and_feedback(project):
    issue = {"severity": "high", "text": said("issue"), "repro": "test -e fixed"}
    project.on("implementer", round=2, sh="touch fixed")
    project.on("implementer", round=0, result=report("first", "DONE_WITH_CONCERNS"))
    project.on("judge", times=1, result={"score": 2, "issues": [issue]})
    project.sdd("do", said("task"))
    project.sdd("do", "--feedback", said("feedback"))

    assert not repeats(project)


@pytest.mark.slow
def test_a_check_that_fails_as_it_did_on_the_base(project):
    project.commit({"check.sh": f"echo '{said('output')}'; exit 1"})
    project.run("--check", "sh check.sh", "--no-require-green")

    assert not repeats(project)
    assert said("output") not in project.calls("reviewer")[0]["prompt"]


@pytest.mark.slow
def test_a_resumed_implementer_gets_each_decision_once_and_an_answer_with_its_question(project):
    project.on("implementer", times=1, result={"status": "BLOCKED"})
    project.on("arbiter", question="blocked", decide={"action": "stop", "what": said("options")})
    mandated = finding(said("mandated"), plan_mandated=True)
    project.on("reviewer", times=1, result={"findings": [mandated, finding("A defect")]})
    rule(project, "plan-mandated", "park")
    project.on("re-reviewer", times=1, addressed=False)
    project.run(code=3)
    project.sdd("answer", "PLAN.md", "Go with (b).")
    project.run()

    _, answered, first_fix, second_fix = (c["prompt"] for c in project.calls("implementer")[:4])
    assert said("options") in answered and "Go with (b)." in answered
    assert said("plan-mandated-ruling") in first_fix and "Go with (b)." not in first_fix
    assert "Already decided" not in second_fix
    assert said("plan-mandated-ruling") in project.calls("final-reviewer")[0]["prompt"]
    assert not repeats(project)


@pytest.mark.slow
def test_a_re_reviewer_reads_all_that_was_reported_in_its_round(project):
    options = f"{'It may be wrong. ' * 6}{said('long')} {'Or it may not. ' * 12}\n- one\n- two"
    doubting = report("fix", "DONE_WITH_CONCERNS") | {"concerns": [options]}
    project.on("implementer", task="1", round=0, result=report("first"))
    project.on("implementer", round=1, times=1, result=doubting)
    project.on("reviewer", times=1, result={"findings": [finding("A defect")]})
    rule(project, "concerns", "fix")
    project.run()

    prompt = project.calls("re-reviewer")[0]["prompt"]
    assert said("fix-report") in prompt and said("first-report") not in prompt
    assert project.calls("arbiter")[0]["prompt"].count("quoted elsewhere") == 1
    assert not repeats(project)


@pytest.mark.slow
def test_an_overruled_ruling_leaves_its_finding_and_a_repair_gets_the_whole_question(project):
    long = finding(f"{'It is slow. ' * 30}{said('end')}", plan_mandated=True)
    project.on("reviewer", times=1, result={"findings": [long]})
    rule(project, "plan-mandated", "fix")
    project.on("implementer", round=1, times=1, reply={"error": {"kind": "fatal", "message": "x"}})
    project.on("implementer", round=1, times=1, reply={"error": {"kind": "fatal", "message": "x"}})
    project.run(code=3)
    earlier = len(project.calls())
    project.sdd("overrule", "PLAN.md", "R1", said("overruling"))
    project.run()

    later = [call for call in project.calls()[earlier:] if call["task"] == "1"]
    assert later and not any(said("plan-mandated-ruling") in call["prompt"] for call in later)
    [repair] = [call["prompt"] for call in project.calls("implementer", task=None)]
    assert said("end") in repair and not repeats(project)


@pytest.mark.slow
def test_a_steer_that_repeats_a_line_of_the_plan_is_still_quoted(project):
    project.commit(
        {"PLAN.md": "# A plan\n\n### Task 1: Indent\n\n- [ ] Use tabs\n- [ ] Use spaces\n"}
    )
    project.sdd("steer", "PLAN.md", "Use tabs")
    project.run()
    assert project.calls("reviewer")[0]["prompt"].endswith("\n- Use tabs\n")
