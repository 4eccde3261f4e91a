"""`do`, `auto` and `ticket` hold each attempt to the reproductions of earlier judges."""

import json
from dataclasses import dataclass

import pytest

FIXED = "grep -q fixed code || { echo 'got the wrong sum'; exit 1; }"
WRONG = "The sum is wrong"


@dataclass
class Workflow:
    project: object
    args: tuple
    role: str

    def rejects(self, *found, **rule):
        """Each of `found` is a text and its reproduction."""
        result = {
            "judge": {
                "score": 3,
                "issues": [{"severity": "critical", "text": t, "repro": r} for t, r in found],
            },
            "verifier": {
                "pass": False,
                "gaps": [
                    {"kind": "implementation_gap", "requirement": "Sums", "issue": t, "repro": r}
                    for t, r in found
                ],
            },
            "evaluator": {
                "verdict": "revise",
                "reasons": [text for text, _ in found],
                "repros": [{"reason": n, "repro": r} for n, (_, r) in enumerate(found, 1)],
            },
        }[self.role]
        self.project.on(self.role, result=result, **rule)

    def writes(self, *texts):
        for round, text in enumerate(texts):
            self.project.on("implementer", round=round, sh=f"echo {text} > code")
        self.project.on("implementer", sh="true")

    def run(self, code=0):
        done = self.project.sdd(*self.args, code=code)
        self.project.sdd("audit")
        return done.stdout

    def ledger(self):
        (path,) = self.project.workspace().parent.glob("*/progress.md")
        return path.read_text()

    def rounds(self, role=None):
        return [call["round"] for call in self.project.calls(role or self.role)]


@pytest.fixture(params=["do", "auto", "ticket"])
def flow(request, project):
    project.commit({"code": "old\n", "T.md": "## Acceptance criteria\n- Sums are right\n"})
    role = {"do": "judge", "auto": "verifier", "ticket": "evaluator"}[request.param]
    return Workflow(project, (request.param, "T.md" if role == "evaluator" else "Add sums"), role)


def test_a_lenient_judge_cannot_pass_a_proved_defect(flow, project):
    flow.writes("wrong", "still wrong", "fixed")
    flow.rejects((WRONG, f'grep -q old "$SDD_BASE/code" || exit 0; {FIXED}'), round=0)

    flow.run()

    assert (project.repo / "code").read_text() == "fixed\n"
    assert "(reproduction failed" in flow.ledger()
    assert "got the wrong sum" in project.calls("implementer", round=2)[0]["prompt"]
    assert [WRONG in call["prompt"] for call in project.calls(flow.role)] == [False, True, False]
    assert "1 finding, each by a command that failed" in project.sdd("audit").stdout


@pytest.mark.slow
def test_a_defect_that_an_attempt_brings_back_is_not_accepted(flow):
    flow.writes("wrong", "fixed", "wrong again")
    flow.rejects((WRONG, FIXED), round=0)
    flow.rejects(("It has no docs", ""), round=1)

    closing = flow.run(code=1)

    assert closing.startswith("Verdict: reproduction failed")
    assert "(proved: its reproduction failed)" in closing
    result = json.loads(flow.project.sdd(*flow.args, "--json", code=1).stdout)
    assert [found["proved_by"] for found in result["open"]] == [FIXED]


@pytest.mark.parametrize("insists", [False, True])
@pytest.mark.slow
def test_a_verdict_with_only_unconfirmed_findings_is_asked_for_again(flow, project, insists):
    flow.rejects((WRONG, "true"), round=0, times=1 + insists)

    flow.run()

    assert flow.rounds() == [0, 0, *[1] * insists]
    assert flow.rounds("implementer") == [0, *[1] * insists]
    assert "`true` passed" in project.calls(flow.role)[1]["prompt"]
    assert "is not confirmed" in flow.ledger()
    assert not project.calls("arbiter")


@pytest.mark.slow
def test_an_unconfirmed_finding_does_not_cancel_the_others(flow, project):
    flow.rejects((WRONG, "true"), ("It has no docs", ""), round=0)

    flow.run()

    assert flow.rounds() == [0, 1]
    prompt = project.calls("implementer", round=1)[0]["prompt"]
    assert "`true` passed, so it shows no defect" in prompt
    assert "It has no docs" in prompt


@pytest.mark.parametrize(("correction", "arbiters"), [(FIXED, 0), ("true", 1)])
@pytest.mark.slow
def test_a_later_judge_corrects_a_broken_reproduction(flow, project, correction, arbiters):
    flow.writes("wrong", "fixed")
    flow.rejects((WRONG, "cat /my/scratch/file"), round=0)
    corrections = [{"id": f"{flow.args[0]}:0.1", "repro": correction}]
    project.on(flow.role, result={"corrections": corrections})

    flow.run(code=1 if arbiters else 0)  # only the user accepts a reproduction that fails

    assert flow.rounds("implementer") == [0, 1]
    assert len(project.calls("arbiter")) == arbiters
    audit = project.sdd("audit").stdout
    assert "1 finding, each by a command that failed" in audit
    assert ("a later judge's correction" in audit) == (not arbiters)


@pytest.mark.slow
def test_one_correction_replaces_a_command_that_two_findings_share(flow, project):
    flow.writes("wrong", "fixed")
    flow.rejects((WRONG, "cat /my/file"), ("The total is off", "cat /my/file"), round=0)
    for id in ("F1", f"{flow.args[0]}:0.1"):  # the first is not listed, and is sent back
        project.on(flow.role, times=1, result={"corrections": [{"id": id, "repro": FIXED}]})

    flow.run()

    assert flow.rounds("implementer") == [0, 1]
    assert "each `id` is one of" in project.calls(flow.role)[-1]["prompt"]


@pytest.mark.slow
def test_a_repeated_finding_is_one_finding(flow, project):
    flow.writes("wrong", "still wrong", "fixed")
    flow.rejects((WRONG, FIXED), times=2)

    flow.run()

    assert "1 finding: 1 addressed" in project.sdd("audit").stdout


@pytest.mark.slow
@pytest.mark.parametrize(("severity", "attempts"), [("high", 2), ("low", 1)])
def test_a_good_score_passes_only_small_proved_defects(project, severity, attempts):
    project.commit({"code": "old\n"})
    project.on("implementer", round=1, sh="echo fixed > code")
    issue = {"severity": severity, "text": WRONG, "repro": FIXED}
    project.on("judge", round=0, result={"score": 4.5, "issues": [issue]})

    assert len(json.loads(project.sdd("do", "Add sums", "--json").stdout)["attempts"]) == attempts


@pytest.mark.slow
@pytest.mark.parametrize("verdict", [{"verdict": "pass"}, {"verdict": "revise", "reasons": ["A"]}])
def test_an_evaluator_repairs_a_reproduction_that_names_no_unmet_reason(project, verdict):
    project.commit({"T.md": "Make the sums right.\n"})
    (project.repo / "code").write_text("wrong\n")
    project.on("evaluator", times=1, result=verdict | {"repros": [{"reason": 2, "repro": FIXED}]})
    repaired = {"verdict": "revise", "reasons": [WRONG], "repros": [{"reason": 1, "repro": FIXED}]}
    project.on("evaluator", result=repaired)

    closing = project.sdd("evaluate", "T.md", code=1).stdout

    assert f"(proved: its reproduction failed) {WRONG}" in closing


@pytest.fixture(params=["left open", "fixed"])
def before_feedback(request, project):
    """A `do` whose judge proved a defect. What the feedback's attempts write is the test's."""
    project.commit({"code": "old\n"})
    flow = Workflow(project, ("do", "Add sums"), "judge")
    flow.rejects((WRONG, FIXED), times=1)
    project.on("implementer", times=1, sh="echo wrong > code")
    if request.param == "fixed":
        project.on("implementer", times=1, sh="echo fixed > code")
    else:
        project.on("implementer", times=3, sh="true")
    flow.run(code=int(request.param == "left open"))
    flow.args = ("do", "--feedback", "Write it differently")
    return flow


@pytest.mark.parametrize("fixes", [False, True])
@pytest.mark.slow
def test_feedback_does_not_forget_a_proved_defect(before_feedback, project, fixes):
    before_feedback.writes("different", *["fixed"] * fixes)

    closing = before_feedback.run(code=int(not fixes))

    assert closing.startswith("Verdict: PASS" if fixes else "Verdict: reproduction failed")
    assert f"after {2 if fixes else 4} attempts since your feedback" in closing
    assert "got the wrong sum" in project.calls("implementer")[-1]["prompt"]


@pytest.mark.slow
def test_the_arbiter_may_rule_that_feedback_asks_for_what_was_a_defect(before_feedback, project):
    before_feedback.writes("different")
    for id in ("do:0.1", "do~1:0.1"):  # a defect that is back has a new id
        correction = {"id": id, "repro": "true"}
        project.on("judge", prompt_has=f"[{id}]", result={"corrections": [correction]})

    closing = before_feedback.run()

    (arbiter,) = project.calls("arbiter")
    assert "Write it differently" in arbiter["prompt"]
    assert WRONG in closing


@pytest.mark.slow
def test_the_ledger_marks_the_line_breaks_of_a_reproduction(flow):
    flow.rejects((WRONG, "false\necho done"), times=1)

    flow.run()

    assert "`false ⏎ echo done` passed" in flow.ledger()
