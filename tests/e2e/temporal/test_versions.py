"""A client and a worker of different versions."""

import subprocess
from importlib.metadata import version

import pytest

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
