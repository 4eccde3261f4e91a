"""Time that sdd spends suspended counts toward no limit."""

import json
import signal
import time

import pytest

from tests.support.project import wait_until

pytestmark = pytest.mark.slow

LIMIT = 3


def test_a_check_a_hook_and_an_agent_outlast_their_timeouts_while_sdd_is_stopped(project):
    names = ("check", "hook", "agent")

    def pause(name):
        begun, go = project.home / name, project.home / "go"
        return f"touch {begun}; until [ -e {go} ]; do sleep 0.05; done"

    # Three tasks, so that one suspension catches all three.
    tasks = (f"### Task {n}: Step {n}\n\n**Depends on:** none\n\nDo it.\n\n" for n in (1, 2, 3))
    project.commit({"PLAN.md": f"# A plan\n\n{''.join(tasks)}"})
    project.configure(f"check_timeout = {LIMIT}\ndispatch_timeout = {LIMIT}\n")
    check = f"if [ -e task-1.txt ]; then {pause('check')}; fi"
    hook = f"#!/bin/sh\nif [ -e task-2.txt ]; then {pause('hook')}; fi\n"
    project.write(".git/hooks/pre-commit", hook).chmod(0o755)
    project.on("implementer", task="3", sh=f"{pause('agent')}; touch task-3.txt")

    with project.start("run", "PLAN.md", "-j3", "--check", check) as sdd:
        try:
            wait_until(lambda: all((project.home / name).exists() for name in names))
            sdd.send_signal(signal.SIGSTOP)
            time.sleep(LIMIT + 0.5)
            sdd.send_signal(signal.SIGCONT)
            time.sleep(0.2)  # for a timer that is overdue to fire
            (project.home / "go").touch()
            said = sdd.communicate(timeout=120)[1]
        finally:
            sdd.kill()

    assert sdd.returncode == 0 and "timed out" not in said, said
    assert len(project.calls("implementer")) == 3
    records = map(json.loads, project.journal().read_text().splitlines())
    assert (
        max(r["data"].get("seconds", 0) for r in records if r.get("fact") == "UsageRecorded")
        < LIMIT
    )
