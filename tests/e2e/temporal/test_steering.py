"""Messages and edits reach a run whose writer is a workflow."""

import pytest

from tests.e2e.steering.conftest import (
    APPEND,
    WRITE,
    Gate,
    audit,
    commit_on,
    independent,
    prompts,
    rule_on,
    states,
)
from tests.e2e.temporal.test_runs import finish
from tests.support.project import wait_until

pytestmark = pytest.mark.slow


def test_messages_reach_a_workflow_with_or_without_a_client(fleet):
    project = fleet.project
    project.commit({"PLAN.md": independent(4)})
    project.on("implementer", task="1", times=1, result={"status": "NEEDS_CONTEXT"})
    project.on("arbiter", task="1", decide={"action": "stop", "what": "Which port?"})
    project.on("implementer", task="2", sh=f"{(gate := Gate(project)).sh}; {WRITE}")
    fleet.hire()
    client = fleet.start()
    gate.wait()

    def say(command, *args, heard):
        project.sdd(command, "PLAN.md", *args)
        wait_until(lambda: project.status() and project.lines(heard))

    wait_until(lambda: project.lines("Question"))
    say("answer", "8080", heard="Answer: 8080")
    client.kill()
    client.wait()
    say("steer", "Use tabs.", heard="User: steers")
    say("skip", "3", heard="User: asks to skip")
    say("pause", heard="User: asks for a pause")
    client = fleet.start()
    wait_until(lambda: "attached" in client.stderr.readline())
    gate.open()
    assert "you asked for a pause" in finish(client, code=3)

    assert states(project) == ["complete", "complete", "skipped", "pending"]
    assert all("Use tabs." in prompt for prompt in prompts(project, "reviewer"))
    assert len(project.lines("User: ")) == 3 and len(project.lines("Paused")) == 1
    fleet.replay(fleet.histories())


@pytest.mark.exhaustive
def test_an_edit_an_overruling_a_persons_commit_and_a_sync_on_workers(fleet):
    project = fleet.project
    project.commit({"PLAN.md": independent(1)})
    rule_on(project, "1", "Indent with tabs")
    project.on("implementer", task="1", sh=f"{(gate := Gate(project)).sh}; {WRITE}")
    project.on("implementer", prompt_has="conflicts in", sh="echo both > task-1.txt")
    fleet.hire()
    client = fleet.start()
    gate.wait()
    project.write("PLAN.md", independent(2))
    project.sdd("steer", "PLAN.md", "Be brief.")
    wait_until(lambda: project.lines("User: steers"))  # by then the client has seen the edit too
    gate.open()
    finish(client)
    assert states(project) == ["complete"] * 2

    project.commit({"task-1.txt": "main's\n"})
    project.sdd("overrule", "PLAN.md", "R1", "Indent with spaces")
    commit_on(project, "sdd/PLAN", {"mine.txt": "Mine\n"})
    project.sdd("sync", "PLAN.md", "--adopt", *fleet.flags)

    assert {"mine.txt", "task-change.txt"} <= set(project.files())
    assert project.git("show", "sdd/PLAN:task-1.txt") == "both" and audit(project)["ok"]


def test_a_fix_and_a_sync_join_a_workflow_that_has_no_client(fleet):
    project = fleet.project
    project.plan(1)
    project.on("final-reviewer", sh=(gate := Gate(project)).sh)
    project.on("implementer", task=None, sh=APPEND)
    fleet.hire()
    client = fleet.start()
    gate.wait()
    client.kill()
    client.wait()

    project.commit({"news.txt": "Only this clone has it\n"})
    assert "will merge in main" in project.sdd("sync", "PLAN.md").stdout
    assert "will fix 1 finding" in project.sdd("fix", "PLAN.md", "-m", "Rename it.").stdout
    gate.open()
    wait_until(lambda: project.status()["state"] == "complete")

    assert "news.txt" in project.files() and project.git("show", "sdd/PLAN:fixes.txt") == "fixed"
    assert audit(project)["ok"]
    fleet.replay(fleet.histories())


@pytest.mark.exhaustive
def test_a_fix_that_comes_after_the_verdict_keeps_the_workflow_going(fleet):
    project = fleet.project
    project.plan(1)
    project.on("final-reviewer", sh=(review := Gate(project)).sh)
    project.on("implementer", task=None, sh=APPEND)
    fleet.hire()
    client = fleet.start()
    review.wait()
    client.kill()
    client.wait()
    # A workflow's last act is to push its records.
    hook, ending = fleet.remote / "hooks/pre-receive", Gate(project, "ending")
    hook.write_text(f"#!/bin/sh\nif grep -q /journal/; then {ending.sh}; fi\n")
    hook.chmod(0o755)
    review.open()
    ending.wait()

    with project.start("fix", "PLAN.md", "-m", "Rename it.") as sender:
        wait_until(lambda: "Rename it." in project.journal().read_text())
        ending.open()
        assert "will fix 1 finding" in sender.communicate(timeout=120)[0]

    wait_until(lambda: project.status() and len(project.lines("Result")) == 2)
    assert project.git("show", "sdd/PLAN:fixes.txt") == "fixed" and audit(project)["ok"]
