"""The controller runs a finding's reproduction, and holds the finding to what it does."""

import pytest

from tests.support.project import finding
from tests.support.sandboxes import working_sandbox

FIXED = "grep -q fixed code || { echo 'got the wrong sum'; exit 1; }"


def reports(project, *findings, **rule):
    project.on("reviewer", result={"findings": list(findings)}, **rule)


def test_a_confirmed_finding_closes_only_when_it_passes_and_the_re_review_agrees(project):
    project.commit({"code": "old\n"})
    project.plan(1)
    for round, text in enumerate(("wrong", "still wrong", "fixed", "fixed well")):
        project.on("implementer", round=round, sh=f"echo {text} > code")
    on_base = f'grep -q old "$SDD_BASE/code" || exit 0; {FIXED}'
    reports(project, finding("The sum is wrong", repro=on_base))
    project.on("re-reviewer", round=2, addressed=False)

    project.run()

    assert [call["round"] for call in project.calls("implementer")] == [0, 1, 2, 3]
    assert "got the wrong sum" in project.calls("implementer", round=2)[0]["prompt"]
    assert project.lines("Task 1: a new finding") + project.lines("Task 1: finding F1 ")[:2] == [
        "Task 1: a new finding is confirmed: The sum is wrong",
        "Task 1: finding F1 (important): The sum is wrong",
        "Task 1: finding F1 is not fixed: The sum is wrong",
    ]
    assert "1 finding, each by a command that failed" in project.sdd("audit").stdout
    assert "| addressed, proved |" in project.sdd("report", "-o", "-").stdout
    assert not project.calls("arbiter")


@pytest.mark.slow
def test_one_arbiter_rules_on_a_whole_review_before_any_fix_round(project):
    project.plan(1)
    found = [
        finding("Imagined", repro="true"),
        finding("Untested", repro="no-such-program"),
        finding("Ordered", plan_mandated=True),
    ]
    by_hand = {"check_by_hand": ["Look at the login page"]}
    project.on("reviewer", result={"findings": found, "unverified": ["Is it fast?"]} | by_hand)
    remarks = {"status": "DONE_WITH_CONCERNS", "observations": ["The file is long"]}
    project.on("implementer", result=remarks)

    closing = project.run().stdout

    assert project.roles() == ["preflight", "implementer", "reviewer", "arbiter", "final-reviewer"]
    assert len(project.calls("arbiter")[0]["items"]) == 4
    assert "Task 1: a new finding is not confirmed: Imagined" in project.ledger()
    assert len(project.lines("Task 1: parked")) == 3
    assert "Task 1: the implementer's observation: The file is long" in project.ledger()
    assert "  - [ ] Task 1: Look at the login page\n" in closing
    assert "Look at the login page" in project.sdd("report", "-o", "-").stdout
    assert project.status()["check_by_hand"] == ["Look at the login page"]
    project.sdd("audit")


@pytest.mark.slow
@pytest.mark.parametrize(("correction", "arbiters"), [(FIXED, 0), ("true", 1)])
def test_a_corrected_reproduction_must_fail_where_the_defect_was(project, correction, arbiters):
    project.plan(1)
    project.on("implementer", round=0, sh="echo wrong > code")
    project.on("implementer", sh="echo fixed > code")
    reports(project, finding("The sum is wrong", repro="sh /my/scratch/file; false"))
    verdict = {"id": "task-1:0.1", "addressed": True, "repro": correction}
    project.on("re-reviewer", round=2, result={"verdicts": [verdict]})

    project.run(code=1 if arbiters else 0)  # only the user accepts a reproduction that fails

    assert len(project.calls("implementer")) == 3  # the second fix changed nothing
    assert len(project.calls("arbiter")) == arbiters
    assert [line for line in project.ledger() if "corrected" in line]
    project.sdd("audit")


@pytest.mark.slow
@pytest.mark.parametrize("mended", [True, False])
def test_a_defect_that_a_later_task_brings_back_is_fixed_or_not_accepted(project, mended):
    project.plan(2)
    project.on("implementer", task="1", round=1, sh="echo fixed > code")
    project.on("implementer", task=None, sh=f"echo {'fixed' if mended else 'tried'} > code")
    project.on("implementer", sh='echo "wrong in $TASK" > code')
    reports(project, finding("The sum is wrong", repro=FIXED), task="1")

    closing = project.run(code=0 if mended else 1).stdout
    result = project.status()

    assert "Final: finding F1 was fixed, and is back: The sum is wrong" in project.ledger()
    assert [found["text"] for found in result["open"]] == ["The sum is wrong"] * (not mended)
    assert ("(proved: its reproduction failed) The sum" in closing) == (not mended)
    assert not project.calls("arbiter")
    project.sdd("audit")


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_reproduction_changes_nothing(project, sandbox):
    if sandbox == "auto":
        working_sandbox()
    project.plan(1)
    careless = f"touch {project.repo}/outside; echo x >> PLAN.md; test -e fixed"
    reports(project, finding("A defect", repro=careless))
    project.on("implementer", round=1, sh="touch fixed")

    project.run(env={"SDD_SANDBOX": sandbox})

    assert project.git("status", "--porcelain") == ""
    assert project.git("diff", "main", "sdd/PLAN", "--", "PLAN.md") == ""
    assert bool(project.calls("arbiter")) == (sandbox == "off")


@pytest.mark.slow
def test_a_reproduction_that_names_another_copy_runs_on_the_commit_in_question(project):
    project.plan(1)
    project.run()
    checkout = project.calls("reviewer")[0]["cwd"].replace("slot-0", "slot-7")
    project.on("implementer", round=1, sh="echo fixed > code")
    reports(project, finding("The sum is wrong", repro=f"cd {checkout} && {FIXED}"))

    project.run("--redo", "1")

    assert project.lines("Task 1: fix round 1/5 (1 addressed, 0 open")


@pytest.mark.slow
def test_a_deferred_finding_keeps_its_reproduction_for_a_later_fix(project):
    project.plan(1)
    reports(project, finding("A small slip", "minor", repro=FIXED))
    project.on("implementer", task=None, round=2, sh="echo fixed > code")
    project.run()

    project.sdd("fix", "PLAN.md", "F1")

    assert [call["round"] for call in project.calls("implementer", task=None)] == [1, 2]
    project.sdd("audit")


@pytest.mark.slow
def test_a_confirmed_serious_finding_outside_the_fix_is_not_deferred(project):
    project.plan(1)
    reports(project, finding("A defect"))
    outside = finding("Loses data", "critical", outside_fix=True, repro=FIXED)
    project.on("re-reviewer", round=1, result={"findings": [outside]})
    project.on("implementer", round=2, sh="echo fixed > code")

    project.run()

    assert project.git("show", "sdd/PLAN:code") == "fixed" and not project.status()["deferred"]
    project.sdd("audit")


@pytest.mark.slow
@pytest.mark.parametrize("careless", ["sh tests/new.sh", "grep fixed code | tail -5"])
def test_a_careless_correction_does_not_replace_a_working_reproduction(project, careless):
    project.plan(1)
    project.on("implementer", round=1, sh="mkdir tests; echo true > tests/new.sh")
    project.on("implementer", round=3, sh="echo fixed > code")
    reports(project, finding("The sum is wrong", repro=FIXED))
    verdict = {"id": "task-1:0.1", "addressed": True, "repro": careless}
    project.on("re-reviewer", round=1, result={"verdicts": [verdict]})
    project.on("arbiter", decide={"action": "fix"})

    project.run()

    assert project.git("show", "sdd/PLAN:code") == "fixed"
    project.sdd("audit")


@pytest.mark.slow
def test_after_the_last_round_one_arbiter_rules_on_all_that_is_left(project):
    project.plan(1)
    project.on("final-reviewer", result={"findings": [finding("A defect")]})
    imagined = {"findings": [finding("Imagined", repro="true")]}
    project.on("re-reviewer", addressed=False, result=imagined)

    project.run()

    assert [len(call["items"]) for call in project.calls("arbiter")] == [2]
    project.sdd("audit")
