"""`--detach`."""

import json
import os
import re
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.e2e.api.test_api import output_of
from tests.support.project import is_alive, plan_text, wait_until


@pytest.fixture
def gate(project):
    """Implementers wait until this file exists."""
    project.plan(1)
    gate = project.folder / "gate"
    project.on("implementer", sh=f"until [ -e {gate} ]; do sleep 0.05; done; echo $$ > work.txt")
    yield gate
    gate.touch()


def test_a_run_outlives_its_terminal_and_is_held_from_the_moment_of_return(project, gate):
    project.write("draft.txt", "not committed")
    with project.start("run", "PLAN.md", "--detach", start_new_session=True) as command:
        said, warned = command.communicate(timeout=60)
    assert command.returncode == 0 and "draft.txt" in warned
    assert project.status()["state"] == "running"
    pid, log = int(re.search(r"process (\d+)", said)[1]), re.search(r"Log: +(.*)", said)[1]
    assert os.getsid(pid) == pid and f"kill {pid}" in said
    with suppress(ProcessLookupError):
        os.killpg(command.pid, signal.SIGHUP)
    assert f"process {pid}" in project.run("--detach", code=2).stderr

    gate.touch()
    wait_until(lambda: not is_alive(pid))
    assert "Accepted: 1/1 tasks done" in Path(log).read_text()
    assert "work.txt" in project.files()
    assert project.run("--detach").stdout == project.run().stdout  # nothing is left to do
    assert list(Path(log).parent.iterdir()) == [Path(log)]


@pytest.mark.slow
def test_a_detached_queue_is_stopped_by_its_pid_and_resumes(project, gate):
    project.commit({"B.md": plan_text(1), "C.md": plan_text(1)})
    command = ("run", "PLAN.md", "B.md", "--stack")
    detached = json.loads(project.sdd(*command, "--detach", "--json").stdout)
    assert (detached["state"], detached["run"]["state"]) == ("detached", "running")
    assert project.status("B.md")["state"] == "queued"
    assert "another queue" in project.sdd("run", "C.md", "B.md", code=2).stderr
    project.sdd("status", "C.md", code=2)

    wait_until(lambda: project.calls("implementer"))
    os.kill(detached["pid"], signal.SIGTERM)
    wait_until(lambda: not is_alive(detached["pid"]))
    assert (project.status()["state"], project.status("B.md")["state"]) == ("interrupted", "queued")
    gate.touch()
    assert "2 of 2 plans accepted" in project.sdd(*command).stdout


@pytest.mark.slow
def test_what_is_refused_is_refused_in_the_foreground(project):
    project.plan(1)
    assert "drop --detach" in project.run("--detach", "--dry-run", code=2).stderr
    assert "no plan at" in project.sdd("run", "NONE.md", "--detach", code=2).stderr
    assert "API_KEY" in project.run("--detach", "--backend", "anthropic", code=2).stderr
    project.run("--budget", "0.02", code=3)
    project.write("PLAN.md", plan_text(1).replace("thing", "another thing"))
    assert "--accept-plan" in project.run("--detach", code=3).stderr
    assert len(project.calls()) == 2


@pytest.mark.slow
def test_the_api_takes_a_list_and_detaches_anything_but_a_backend_object(project):
    project.commit({"A.md": plan_text(1), "B.md": plan_text(1)})
    program = """
        try:
            sdd.run("A.md", cwd=repo, backend=Agent(), detach=True)
        except sdd.UsageError as error:
            assert "cannot be detached" in str(error)
        both = sdd.run(["A.md", "B.md"], cwd=repo, backend=Agent(), budget=1)
        assert isinstance(both, sdd.QueueResult) and both.exit_code == 3
        assert [entry.state for entry in both.plans] == ["complete", "held"]
        going = sdd.run("B.md", cwd=repo, detach=True, checks=["true"], budget=9)
        assert isinstance(going, sdd.DetachedRun) and os.path.exists(going.log)
        print(going.pid)
    """
    pid = int(output_of(project, program))
    wait_until(lambda: not is_alive(pid))
    assert project.status("B.md")["state"] == "complete"
    assert project.lines("Checks:", "B") == ["Checks: `true`"]
