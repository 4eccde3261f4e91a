"""Helpers for tests in which the user speaks to a run while it is at work."""

import json
from contextlib import contextmanager

from tests.support.project import plan_text, wait_until

WRITE = 'echo "round $ROUND" > "task-$TASK.txt"'
APPEND = "echo fixed >> fixes.txt"


class Gate:
    """Holds an agent until the test opens it."""

    def __init__(self, project, name="gate"):
        self._open, self._reached = project.folder / name, project.folder / f"{name}-reached"
        self.sh = f"touch {self._reached}; until [ -e {self._open} ]; do sleep 0.02; done"

    def wait(self):
        wait_until(self._reached.exists)

    def open(self):
        self._open.touch()


@contextmanager
def live(project, gate, *args, code=0):
    """A run that is held at `gate` for the length of the block, and then ends with `code`."""
    with project.start("run", "PLAN.md", *args) as process:
        try:
            gate.wait()
            yield process
            gate.open()
            process.out, process.err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == code, process.out + process.err
    assert "Traceback" not in process.err


def independent(tasks):
    return plan_text(tasks).replace("Do thing", "**Depends on:** none\n\nDo thing")


def prompts(project, role=None, **when):
    return [call["prompt"] for call in project.calls(role, **when)]


def implemented(project):
    return [call["task"] for call in project.calls("implementer")]


def states(project):
    return [task["state"] for task in project.status()["tasks"]]


def audit(project, code=0, **options):
    return json.loads(project.sdd("audit", "PLAN.md", "--json", code=code, **options).stdout)


def commit_on(project, branch, files, message="By a person"):
    was = project.git("branch", "--show-current")
    project.git("switch", "-q", branch)
    commit = project.commit(files, message)
    project.git("switch", "-q", was)
    return commit


def rule_on(project, task, what, **more):
    """Has the arbiter make a ruling in this task."""
    project.on("reviewer", task=task, times=1, result={"unverified": ["Tabs or spaces?"]})
    project.on("arbiter", task=task, decide={"what": what, **more})
