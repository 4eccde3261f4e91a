"""`--only`, `--until`, `--step`, checkpoints, and tasks that the plan skips or no longer has."""

import json

import pytest

from tests.e2e.steering.conftest import APPEND, audit, implemented, independent, prompts, states
from tests.support.project import finding, plan_text


def test_only_until_and_step_do_their_tasks_and_no_final_review(project):
    project.commit({"PLAN.md": independent(6)})
    project.on("preflight", result={"batches": [["1", "2", "3"]]})

    project.run("--only", "2,5", code=3)
    assert implemented(project) == ["2", "5"]
    project.run("--step", code=3)
    project.run("--until", "4", code=3)
    assert states(project) == ["complete"] * 5 + ["pending"]
    project.run("--step", code=3)

    assert not project.calls("final-reviewer")
    project.run("--step")
    assert implemented(project) == ["2", "5", "1", "3", "4", "6"]
    assert audit(project)["ok"]


def test_a_task_whose_dependencies_are_not_done_is_refused_before_anything_starts(project):
    project.plan(3)
    assert "task 3 depends on task 1, 2" in project.run("--only", "3", code=2).stderr
    assert "no task '7'" in project.run("--until", "7", code=2).stderr
    assert "only one of" in project.run("--only", "1", "--step", code=2).stderr
    assert "No runs" in project.sdd("status").stdout and not project.calls()


@pytest.mark.slow
def test_a_checkpoint_pauses_until_sdd_run_even_across_a_kill_or_a_fix(project):
    asks = "Do thing 1.\n\n**Checkpoint:** wait for my approval."
    project.commit({"PLAN.md": plan_text(2).replace("Do thing 1.", asks)})
    project.on("preflight", result={"batches": [["1", "2"]]})
    project.on("implementer", task=None, sh=APPEND)
    assert "pauses for you after task 1" in project.sdd("check", "PLAN.md").stdout

    project.run(env={"SDD_FAULT": "after journal fact task-1/complete"}, code=-9)
    assert "look at task 1" in project.run(code=3).stderr
    project.sdd("fix", "PLAN.md", "-m", "Make it blue.", code=3)
    assert states(project) == ["complete", "pending"] and "fixes.txt" in project.files()

    project.run()
    assert project.lines("User: goes on past the checkpoint of task 1")


@pytest.mark.slow
def test_no_checkpoints_goes_straight_on(project):
    project.commit(
        {"PLAN.md": plan_text(2).replace("number 1", "number 1 [checkpoint:human-verify]")}
    )
    project.run("--no-checkpoints")
    assert not project.lines("Paused")


@pytest.mark.parametrize(
    ("line", "pauses"),
    [
        ("Checkpoint: wait for my approval", True),
        ("- [ ] **Checkpoint**: show me the page, then wait for user confirmation", True),
        ("### Checkpoint: human review required", True),
        ('<task type="checkpoint:human-verify" gate="blocking">', True),
        ("**STOP** and wait for approval.", True),
        ("Deploy to staging and wait for my go-ahead.", True),
        ("**Checkpoint**: User story 1 works, and can be tested alone.", False),
        ("**Checkpoint**: admins can approve orders; each order needs approval first.", False),
        ("The dialog must wait for user confirmation before it deletes.", False),
        ("Parse `checkpoint:human-verify` tags.", False),
        ("```\nCheckpoint: wait for my approval\n```", False),
    ],
)
def test_only_an_explicit_request_for_a_person_is_a_checkpoint(project, line, pauses):
    project.write("PLAN.md", plan_text(2).replace("Do thing 1.", f"Do it.\n\n{line}"))
    said = json.loads(project.sdd("check", "PLAN.md", "--json").stdout)
    assert said["checkpoints"] == ["1"] * pauses


@pytest.mark.slow
def test_status_skipped_leaves_a_task_out_until_the_line_is_removed(project):
    skipped = plan_text(2).replace(
        "Do thing 1.", "**Status:** Skipped — next sprint\n\nDo thing 1."
    )
    project.commit({"PLAN.md": skipped})

    project.run()
    assert states(project) == ["skipped", "complete"]
    assert "skipped (next sprint)" in prompts(project, "final-reviewer")[0]

    project.write("PLAN.md", plan_text(2))
    project.run()
    assert implemented(project) == ["2", "1"]


@pytest.mark.slow
def test_findings_about_a_removed_task_lapse(project):
    project.plan(2)
    project.on("reviewer", task="2", result={"findings": [finding("A nit of two.", "minor")]})
    project.on("final-reviewer", times=1, result={"findings": [finding("Two is half built.")]})
    project.run("--budget", "0.06", code=3)
    assert project.roles()[-1] == "final-reviewer"

    project.write("PLAN.md", plan_text(1))
    project.run("--accept-plan", "--budget", "1")

    assert project.roles()[-2:] == ["final-reviewer"] * 2
    last = prompts(project, "final-reviewer")[-1]
    assert "Step number 2 (it was task 2): removed" in last and "A nit of two." not in last
    assert audit(project)["ok"]
