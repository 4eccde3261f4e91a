"""What one scripted plan costs on the `anthropic` backend."""

import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.cost import scenario
from benchmarks.cost.billing import Bill
from tests.support.messages_server import MessagesServer
from tests.support.project import Project


def play(reads_spec: bool) -> tuple[Bill, Counter]:
    """Returns the bill, and the number of dispatches of each role."""
    script, bill = scenario.Script(reads_spec), Bill()

    def answer(call):
        reply = script.reply(call)
        bill.add(call.body, reply.content, script.role, starts_dispatch=script.turn == 0)
        return reply

    with tempfile.TemporaryDirectory() as folder, MessagesServer(answer) as server:
        project = Project(Path(folder))
        project.commit(scenario.FILES)
        command = [sys.executable, "-m", "sdd", "run", "PLAN.md", "--check", scenario.CHECK]
        env = project.env | server.env | {"SDD_BACKEND": "anthropic"}
        done = subprocess.run(command, cwd=project.repo, env=env, capture_output=True, text=True)
        assert done.returncode == 0 and not server.rejected, (done.stderr, server.rejected)
        project.git("switch", "-q", "--detach", "sdd/PLAN")
        check = shlex.split(scenario.CHECK)
        subprocess.run(check, cwd=project.repo, env=project.env, check=True, capture_output=True)
    return bill, script.dispatches


def measure() -> dict[str, object]:
    runs = {"the plan": play(False), "if every implementer opens the spec": play(True)}
    return {
        name: {
            "dollars": bill.dollars.total(),
            "dollars by role": dict(bill.dollars),
            "dispatches": dict(dispatches),
            "tokens": dict(bill.tokens),
        }
        for name, (bill, dispatches) in runs.items()
    }
