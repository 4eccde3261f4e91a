"""Throughput on Temporal with 1, 2 and 4 workers, all on this machine. Needs `temporal` on PATH."""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.controller import AGENT, TASK_SECONDS, timed
from tests.e2e.temporal.fleet import Fleet, Server, independent_tasks
from tests.support.project import Project

TASKS = 12


def run(folder: Path, server: Server, workers: int) -> float:
    """Seconds for the whole command: start-up, pre-flight, merges and the final review too."""
    project = Project(folder / f"{workers}-workers")
    project.env["SDD_AGENT_COMMAND"] = f"{AGENT} {TASK_SECONDS}"
    project.commit({"PLAN.md": independent_tasks(TASKS)})
    with Fleet(project, server) as fleet:
        fleet.hire(workers)
        seconds = timed(lambda: fleet.run("--jobs", workers))
    assert len(project.files()) == TASKS + 1, "a task's file is missing from the branch"
    return seconds


def measure() -> dict[str, dict[str, float]]:
    if not shutil.which("temporal"):
        sys.exit("this benchmark needs the `temporal` program on PATH")
    with tempfile.TemporaryDirectory() as name, Server(Path(name) / "server") as server:
        seconds = {workers: run(Path(name), server, workers) for workers in (1, 2, 4)}
    return {
        f"workers: {workers}": {
            f"seconds for {TASKS} tasks of {TASK_SECONDS} s": taken,
            "tasks a minute": 60 * TASKS / taken,
            "throughput over one worker's": seconds[1] / taken,
        }
        for workers, taken in seconds.items()
    }
