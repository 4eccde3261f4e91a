"""Whole runs on a real server, with real workers."""

import json
import re
import signal

import pytest

from tests.e2e.temporal.conftest import MAX_PAYLOAD_BYTES
from tests.e2e.temporal.fleet import independent_tasks, without_the_extra
from tests.support.project import Project, finding, wait_until

pytestmark = pytest.mark.slow

PROVIDER_KEY = "sk-ant-a-dummy-key-of-the-worker"
TEMPORAL_KEY = "a-dummy-key-for-the-server"


def until(gate):
    return f"until [ -e {gate} ]; do sleep 0.2; done"


def finish(client, code=0):
    out, err = client.communicate(timeout=240)
    assert client.returncode == code, out + err
    assert "Traceback" not in err, err
    return err


def hear(client, words):
    assert any(words in line for line in client.stderr), f"the client never said {words!r}"


def prepare_twelve_tasks(project):
    project.commit({"PLAN.md": independent_tasks(12)})
    project.env["SDD_PROVE_TESTS"] = "false"  # a fifth of the steps; the smaller runs have them
    project.on("reviewer", task="1", result={"findings": [finding(PROVIDER_KEY, "minor")]})
    project.on("reviewer", task="2", result={"findings": [finding("It lacks a test.")]})


def kinds_of_ref(project):
    refs = project.git("for-each-ref", "--format=%(refname)").split()
    return {re.sub("/[0-9a-f]{16,}$", "", ref) for ref in refs}


def audit(project):
    said = json.loads(project.sdd("audit", "PLAN.md", "--json").stdout)
    return said["finished"], said["exceptions"], [part["remarks"] for part in said["sections"]]


def test_a_plan_outlives_a_worker_and_the_server_and_ends_as_it_does_locally(fleet, tmp_path):
    from temporalio.workflow import NondeterminismError

    project, local = fleet.project, Project(tmp_path / "local")
    prepare_twelve_tasks(project)
    prepare_twelve_tasks(local)
    project.on("implementer", task="3", times=1, sh="sleep 600")
    outage = project.folder / "outage"
    project.on("implementer", task="4", sh=f"{until(outage)}; echo round 0 > task-4.txt")
    login = {"TEMPORAL_API_KEY": TEMPORAL_KEY, "TEMPORAL_TLS": "false"}
    project.env |= login
    fleet.hire(2, env=login | {"ANTHROPIC_API_KEY": PROVIDER_KEY})

    client = fleet.start("--jobs", "2")
    hear(client, "> task 4: implementer")
    [stuck] = wait_until(lambda: project.calls("implementer", task="3"))
    [busy] = wait_until(lambda: project.calls("implementer", task="4"))
    fleet.worker_of(stuck).process.kill()
    fleet.server.kill()
    outage.touch()
    wait_until(lambda: "error while completing activity" in fleet.worker_of(busy).log.read_text())
    fleet.server.start()
    said = finish(client)
    local.run(env=without_the_extra(local))  # which the default engine must not load

    tree = "sdd/PLAN^{tree}"
    assert project.git("rev-parse", tree) == local.git("rev-parse", tree)
    assert len(project.files()) == 13
    assert audit(project) == audit(local)
    assert sum(": complete (" in line for line in project.ledger()) == 12
    assert "Task 12: complete" in said
    assert kinds_of_ref(project) == kinds_of_ref(local)
    retried = project.calls("implementer", task="3")[-1]
    assert fleet.worker_of(retried) is not fleet.worker_of(stuck)
    assert len(project.calls("implementer", task="4")) == 1, "work done in the outage was lost"
    assert "Report of task 2, round 1." in (project.workspace() / "task-2-report.md").read_text()
    assert fleet.remote_refs() == []

    histories = fleet.histories()
    assert len(histories) > 1, "the workflow never continued as new"
    recorded = b"".join(event.SerializeToString() for h in histories for event in h.events)
    assert b"[masked:ANTHROPIC_API_KEY]" in recorded
    for private in (PROVIDER_KEY, TEMPORAL_KEY, "diff --git", "Do thing 2", str(fleet.remote)):
        assert private.encode() not in recorded

    fleet.replay(histories)
    steps = (event.activity_task_scheduled_event_attributes for event in histories[0].events)
    next(step for step in steps if step.activity_id).activity_id = "a step that no flow takes"
    with pytest.raises(NondeterminismError):
        fleet.replay(histories[:1])


def test_a_run_goes_on_without_its_client_and_can_be_read_answered_and_rejoined(fleet):
    project = fleet.project
    left, back = project.folder / "left", project.folder / "back"
    project.commit({"PLAN.md": independent_tasks(2)})
    project.on("preflight", sh=until(left))
    project.on("implementer", task="1", times=1, result={"status": "NEEDS_CONTEXT"})
    project.on("arbiter", decide={"action": "stop", "what": "May I drop the table?"})
    project.on("reviewer", task="2", sh=until(back))
    fleet.hire(env={"SDD_BUDGET": "100", "SDD_MODEL": "opus"})
    project.env |= {"SDD_BUDGET": "0.07", "SDD_MODEL": "haiku"}

    client = fleet.start()
    wait_until(project.calls)
    client.send_signal(signal.SIGINT)
    assert "the run goes on" in finish(client, 130)
    assert "going on, on Temporal" in project.run(env=fleet.agent, code=2).stderr

    left.touch()
    wait_until(lambda: project.calls("reviewer", task="2"))
    status = project.status()
    assert status["state"] == "running"
    assert [task["state"] for task in status["tasks"]] == ["paused", "started"]
    assert "May I drop the table?" in project.sdd("answer", "PLAN.md", "No, keep it.").stdout
    assert {ref.split("/")[1] for ref in fleet.remote_refs()} == {"sdd"}

    news = project.folder / "news"
    project.env["SDD_NOTIFY_COMMAND"] = f"touch {news}"
    client = fleet.start()
    hear(client, "attached to the run")
    back.touch()
    assert "the budget of $0.07 is reached ($0.07 spent)" in finish(client, 3)
    assert [call["tier"] for call in project.calls()] == ["haiku"] * 7
    assert news.exists()
    assert len(project.calls("implementer", task="2")) == 1
    assert project.files() == ["PLAN.md", "task-1.txt", "task-2.txt"]
    answered = project.calls("implementer", task="1")[-1]
    assert "No, keep it." in answered["prompt"]
    number = project.calls().index(answered) + 1
    logged = project.sdd("log", "PLAN.md", "--dispatch", number, "--part", "prompt").stdout
    assert logged.strip() == answered["prompt"].strip()


@pytest.mark.exhaustive
def test_a_large_plan_loses_no_work_to_a_cancel_a_change_of_worker_or_the_loss_of_all(fleet):
    project, title = fleet.project, "Do what this very long title says. " * 100
    begun, left = project.folder / "begun", project.folder / "left"
    done = (f"- [x] T{n:02} {title}\n" for n in range(1, 50))
    project.commit({"PLAN.md": f"## Phase 1: All\n\n{''.join(done)}- [ ] T50 The last one\n"})
    project.on("reviewer", result={"findings": [finding("It lacks a test.")]})
    project.on("implementer", round=1, times=1, sh=f"touch half.txt {begun}; sleep 600")
    project.on("re-reviewer", sh=until(left))
    project.on("final-reviewer", times=1, sh="sleep 600")
    [first] = fleet.hire()

    client = fleet.start()
    wait_until(begun.exists)
    project.run("--cancel")
    assert "the run was cancelled" in finish(client, 3)
    assert max(map(len, project.journal().read_bytes().splitlines())) > MAX_PAYLOAD_BYTES
    first.process.terminate()
    assert first.process.wait() == 0

    [second] = fleet.hire()
    client = fleet.start()
    wait_until(lambda: project.calls("re-reviewer"))
    client.kill()
    resumed, afresh = project.calls("implementer", round=1)
    assert (resumed["resume"], afresh["resume"]) == ("implementer-T50", None)
    assert "Report of task T50, round 0." in afresh["prompt"]
    assert "It lacks a test." in afresh["prompt"]

    left.touch()
    wait_until(lambda: project.calls("final-reviewer"))
    second.process.kill()
    assert "waiting up to" in project.run("--cancel").stderr
    assert project.lines("Paused: the workflow")

    earlier = project.roles()
    spent = json.loads(project.run("--json", env=fleet.agent).stdout)["cost_usd"]
    assert project.roles() == [*earlier, "final-reviewer"]
    assert spent == 0.06
    assert project.files() == ["PLAN.md", "half.txt", "task-T50.txt"]


@pytest.mark.exhaustive
def test_workers_follow_the_clients_fallback(fleet):
    project = fleet.project
    project.plan(1)
    limit = {"kind": "rate_limit", "message": "not now", "retry_after_s": 3600}
    project.on("implementer", times=1, reply={"error": limit})
    project.on("reviewer", result={"findings": [finding("It lacks a test.")]})
    fleet.hire(1)
    project.configure('fallback = [{ model = "b" }]')
    finish(fleet.start())
    asked = [(call["model"], call["resume"]) for call in project.calls("implementer")]
    assert asked == [("sonnet", None), ("b", None), ("b", "implementer-1")]
    assert "on b (command) in place of sonnet" in "\n".join(project.ledger())
