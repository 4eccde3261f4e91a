"""What one scripted plan costs on the `anthropic` backend, here and at the first release."""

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

CHECKOUT = Path(__file__).parents[2]
RELEASE = "eacd9e4"
REVIEWS = ("reviewer", "re-reviewer", "final-reviewer")


def play(source: Path, reads_spec: bool = False) -> tuple[Bill, Counter]:
    """Runs the sdd in `source`. Returns the bill, and the number of dispatches of each role."""
    script, bill = scenario.Script(reads_spec), Bill()

    def answer(call):
        reply = script.reply(call)
        bill.add(call.body, reply.content, script.role, starts_dispatch=script.turn == 0)
        return reply

    with tempfile.TemporaryDirectory() as folder, MessagesServer(answer) as server:
        project = Project(Path(folder))
        project.commit(scenario.FILES)
        main = "from sdd.cli.main import main; main()"
        command = [sys.executable, "-c", main, "run", "PLAN.md", "--check", scenario.CHECK]
        env = project.env | server.env | {"SDD_BACKEND": "anthropic", "PYTHONPATH": str(source)}
        done = subprocess.run(command, cwd=project.repo, env=env, capture_output=True, text=True)
        assert done.returncode == 0 and not server.rejected, (done.stderr, server.rejected)
        project.git("switch", "-q", "--detach", "sdd/PLAN")
        check = shlex.split(scenario.CHECK)
        subprocess.run(check, cwd=project.repo, env=project.env, check=True, capture_output=True)
    return bill, script.dispatches


def measure() -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        runs = {RELEASE: play(Path(folder))}
    runs["now"] = play(CHECKOUT)
    runs["now, if every implementer opens the spec"] = play(CHECKOUT, reads_spec=True)
    released, its_dispatches = runs[RELEASE]
    figures: dict[str, object] = {}
    for name, (bill, dispatches) in runs.items():
        assert all(dispatches[role] == its_dispatches[role] for role in REVIEWS), dispatches
        figures[name] = {
            "dollars": bill.dollars.total(),
            "percent fewer": 100 * (1 - bill.dollars.total() / released.dollars.total()),
            "dollars by role": dict(bill.dollars),
            "dispatches": dict(dispatches),
            "tokens": dict(bill.tokens),
        }
    return figures
