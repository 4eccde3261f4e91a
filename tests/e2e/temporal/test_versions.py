"""A client and a worker of different versions, and runs that an earlier version began."""

import asyncio
import json
import subprocess
from importlib.metadata import version

import pytest

from sdd.git.command import Git
from tests.stored_formats.releases import CHECK, releases, restore
from tests.support.project import wait_until

pytestmark = pytest.mark.slow

ANOTHER_VERSION = """
import importlib.metadata as metadata
real = metadata.version
metadata.version = lambda name: "99.0" if name == "smartpowers-sdd" else real(name)
"""


def test_a_worker_of_another_version_is_named_and_runs_no_agent(fleet, project):
    project.plan(1)
    (project.folder / "sitecustomize.py").write_text(ANOTHER_VERSION)
    fleet.hire(env={"PYTHONPATH": str(project.folder)})

    assert "the worker runs sdd 99.0" in " ".join(fleet.run(code=2).stderr.split())
    assert not project.journal().exists()

    # A matching worker that has died is still listed, so only the other can refuse.
    (dead,) = fleet.hire()
    listing = [
        "temporal",
        "task-queue",
        "describe",
        "--task-queue",
        fleet.queue,
        "--output",
        "json",
    ]
    ours = f"sdd {version('smartpowers-sdd')}"
    wait_until(lambda: subprocess.check_output(listing, env=project.env, text=True).count(ours) > 1)
    dead.process.kill()
    dead.process.wait()
    assert "the worker runs sdd 99.0" in " ".join(fleet.run(code=2).stderr.split())
    assert project.journal().exists() and project.calls() == []


def test_a_live_run_of_another_version_has_to_be_cancelled_and_then_goes_on(fleet, project):
    project.plan(2)
    project.on("implementer", task="2", times=1, sh="sleep 600")
    fleet.hire()
    client = fleet.start()
    wait_until(lambda: project.calls("implementer", task="2"))
    client.kill()
    client.wait()
    file = project.journal().with_name("temporal.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"version": "0.4.0"}))

    assert "--cancel" in fleet.run(code=2).stderr
    assert "still live on Temporal" in " ".join(project.sdd("status", "PLAN.md").stderr.split())
    project.run("--cancel")
    fleet.run()

    assert len(project.calls("implementer", task="1")) == 1
    project.sdd("audit", "PLAN.md")


@pytest.mark.parametrize("kept", releases(), ids=lambda path: path.name)
def test_the_records_that_an_earlier_release_left_on_the_remote_come_back(fleet, project, kept):
    from sdd.engines.temporal.remote_store import Remote, RemoteStore

    restore(kept, project)
    header, *lines = project.journal().read_text().splitlines()
    project.journal().write_text("\n".join((header, *lines[:5], "")))
    store = RemoteStore(Remote(Git(project.repo), str(fleet.remote)), "old")
    asyncio.run(store.send({"journal/1/0": "\n".join(lines[5:]).encode()}))
    ref = {"workflow": "sdd/old/1", "address": fleet.server.address, "namespace": "default"}
    ref |= {"task_queue": fleet.queue, "remote": str(fleet.remote), "worker_timeout": 10}
    ref |= {"choices": "", "format": json.loads(header)["format"]}
    project.journal().with_name("temporal.json").write_text(json.dumps(ref))

    project.run("--check", CHECK, env=fleet.agent)

    assert project.roles() == ["re-reviewer", "implementer", "reviewer", "final-reviewer"]
    project.sdd("audit", "PLAN.md")
