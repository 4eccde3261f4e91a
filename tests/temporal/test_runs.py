"""Whole runs on a real server, with real workers."""

import asyncio
import json
import re
import signal

from tests.support.project import Project, finding, wait_until
from tests.temporal.fleet import independent_tasks

KEY = "sk-ant-a-dummy-key-of-the-worker"


def until(gate):
    return f"until [ -e {gate} ]; do sleep 0.2; done"


def finish(client, code=0):
    out, err = client.communicate(timeout=120)
    assert client.returncode == code, out + err
    assert "Traceback" not in err, err
    return err


def prepare_twelve_tasks(project):
    project.commit({"PLAN.md": independent_tasks(12)})
    project.on("reviewer", task="2", result={"findings": [finding("It lacks a test.")]})


def kinds_of_ref(project):
    refs = project.git("for-each-ref", "--format=%(refname)").split()
    return {re.sub("/[0-9a-f]{16,}$", "", ref) for ref in refs}


def replay(fleet):
    """Replays every history of the fleet's runs, and returns their payloads."""
    from temporalio.client import Client
    from temporalio.contrib.pydantic import pydantic_data_converter
    from temporalio.worker import Replayer

    from sdd.engines.temporal.workflow import PlanRun

    async def histories():
        client = await Client.connect(fleet.server.address)
        listed = client.list_workflows(f"TaskQueue = '{fleet.queue}'")
        found = [history async for history in listed.map_histories()]
        for history in found:
            replayer = Replayer(workflows=[PlanRun], data_converter=pydantic_data_converter)
            await replayer.replay_workflow(history)
        return found

    return [b"".join(e.SerializeToString() for e in h.events) for h in asyncio.run(histories())]


def test_a_plan_outlives_a_worker_and_the_server_and_ends_as_it_does_locally(fleet, tmp_path):
    project, local = fleet.project, Project(tmp_path / "local")
    prepare_twelve_tasks(project)
    prepare_twelve_tasks(local)
    project.on("implementer", task="3", times=1, sh="sleep 600")
    project.on("reviewer", task="1", result={"findings": [finding(KEY, "minor")]})
    fleet.hire(2, env={"ANTHROPIC_API_KEY": KEY})

    client = fleet.start("--jobs", "2")
    [stuck] = wait_until(lambda: project.calls("implementer", task="3"))
    wait_until(lambda: '"step":"task-3/round-0/write"' in project.journal().read_text())
    fleet.worker_of(stuck).process.kill()
    fleet.server.kill()
    fleet.server.start()
    local.run()
    said = finish(client)

    tree = "sdd/PLAN^{tree}"
    assert project.git("rev-parse", tree) == local.git("rev-parse", tree)
    assert len(project.files()) == 13
    assert sum(": complete (" in line for line in project.ledger()) == 12
    assert "Task 12: complete" in said
    assert kinds_of_ref(project) == kinds_of_ref(local)
    audit = json.loads(project.sdd("audit", "PLAN.md", "--json").stdout)
    assert audit["problems"] == []
    retried = project.calls("implementer", task="3")[-1]
    assert fleet.worker_of(retried) is not fleet.worker_of(stuck)
    assert "Report of task 2, round 1." in (project.workspace() / "task-2-report.md").read_text()
    assert fleet.remote_refs() == []

    histories = replay(fleet)
    assert len(histories) > 1, "the workflow never continued as new"
    assert any(b"[ANTHROPIC_API_KEY]" in history for history in histories)
    for secret in (KEY, "diff --git", "Do thing 2", str(fleet.remote)):
        assert not any(secret.encode() in history for history in histories)


def test_a_run_goes_on_without_its_client_and_a_question_holds_back_only_dependants(fleet):
    project, gate = fleet.project, fleet.project.folder / "gate"
    plan = independent_tasks(2) + "### Task 3: Last\n\n**Depends on:** Task 1\n\nDo it.\n"
    project.commit({"PLAN.md": plan})
    project.on("implementer", task="1", times=1, result={"status": "NEEDS_CONTEXT"})
    project.on("arbiter", decide={"action": "stop", "what": "May I drop the table?"})
    project.on("preflight", sh=until(gate))
    fleet.hire()

    client = fleet.start()
    wait_until(project.calls)
    client.send_signal(signal.SIGINT)
    assert "the run goes on" in finish(client, 130)
    refused = project.run(env=fleet.agent, code=2)
    assert "going on, on Temporal" in refused.stderr
    assert project.roles() == ["preflight"]

    gate.touch()
    wait_until(lambda: project.calls("reviewer", task="2"))
    fleet.wait_for_end()
    assert "May I drop the table?" in project.sdd("answer", "PLAN.md", "No, keep it.").stdout
    assert [task["state"] for task in project.status()["tasks"]] == [
        "started",
        "complete",
        "pending",
    ]
    assert "task-2.txt" in project.files()
    assert all(ref.startswith("refs/sdd/") for ref in fleet.remote_refs())

    fleet.run()
    assert "No, keep it." in project.calls("implementer", task="1")[-1]["prompt"]
    assert len(project.calls("implementer", task="2")) == 1
    assert project.files() == ["PLAN.md", "task-1.txt", "task-2.txt", "task-3.txt"]


def test_one_budget_covers_all_workers_and_a_foreign_conversation_starts_afresh(fleet):
    project = fleet.project
    project.plan(1)
    project.on("reviewer", result={"findings": [finding("It lacks a test.")]})
    [first] = fleet.hire()

    paused = fleet.run("--budget", "0.03", code=3)
    assert "the budget of $0.03 is reached" in paused.stderr
    assert project.roles() == ["preflight", "implementer", "reviewer"]
    first.process.terminate()
    assert first.process.wait() == 0

    fleet.hire(env={"SDD_BUDGET": "100", "SDD_MODEL": "opus"})
    assert "($0.04 spent)" in fleet.run("--budget", "0.04", "--model", "haiku", code=3).stderr
    [fix] = project.calls("implementer", round=1)
    assert (fix["resume"], fix["tier"]) == (None, "haiku")
    assert "Report of task 1, round 0." in fix["prompt"]
    assert "It lacks a test." in fix["prompt"]


def test_a_cancelled_run_keeps_its_partial_work_and_may_finish_locally(fleet):
    project, begun = fleet.project, fleet.project.folder / "begun"
    project.plan(1)
    project.on("reviewer", result={"findings": [finding("It lacks a test.")]})
    project.on("implementer", round=1, times=1, sh=f"touch half.txt {begun}; sleep 600")
    fleet.hire()

    client = fleet.start()
    wait_until(begun.exists)
    project.run("--cancel")
    assert "the run was cancelled" in finish(client, 3)
    assert project.calls("implementer", round=1)[0]["resume"] == "implementer-1"

    project.run(env=fleet.agent)
    assert project.files() == ["PLAN.md", "half.txt", "task-1.txt"]
    assert len(project.calls("implementer", round=0)) == 1


def test_an_outline_too_large_for_a_payload_travels_through_the_remote(fleet):
    project, title = fleet.project, "Do what this very long title says. " * 100
    done = (f"- [x] T{n:04} {title}\n" for n in range(1, 700))
    project.commit({"PLAN.md": f"## Phase 1: All\n\n{''.join(done)}- [ ] T0700 The last one\n"})
    fleet.hire()

    fleet.run()
    assert max(map(len, project.journal().read_bytes().splitlines())) > 2 * 2**20
    assert len(project.lines("Task T0")) > 700
    assert "task-T0700.txt" in project.files()
