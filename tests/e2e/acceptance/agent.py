"""The agent of the property test, for the `command` backend: `agent.py CASE_FOLDER`.

Implementers follow the scenario, and judges approve all but a defect that is left for them.
All that they do and see goes to a log.
"""

import fcntl
import json
import os
import re
import signal
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3]))

from tests.e2e.acceptance.acts import Implementer, sh
from tests.e2e.acceptance.layout import files_in
from tests.support.agent import claim, default_result

JUDGES = ("reviewer", "re-reviewer", "final-reviewer", "judge", "evaluator")


class Agent:
    def __init__(self, folder, request):
        self._folder, self._own, self._request = folder, folder / "agent", request
        self._scenario = json.loads((self._own / "scenario.json").read_text())
        is_request = not request["task"] and re.search(
            r"(fix|sync|adopt)-\d+-brief", request["prompt"]
        )
        self._task = request["task"] or ("request" if is_request else "change")

    def act(self):
        self._log("prompt", text=self._request["prompt"])
        if self._request["role"] == "implementer":
            self._implement()
        elif self._request["role"] in JUDGES:
            self._log("judged", files=files_in("."))

    def result(self):
        result, defect = default_result(self._request, {}), f"docs/defect-{self._task}.txt"
        if self._request["role"] == "reviewer" and Path(defect).exists():
            found = {"severity": "critical", "text": "A defect.", "repro": f"test ! -e {defect}"}
            result["findings"] = [found]
        return result

    def _log(self, event, **details):
        line = json.dumps({"event": event, "task": self._task, **details})
        with (self._own / "log.jsonl").open("ab", buffering=0) as log:
            log.write(f"\n{line}\t".encode())  # the tab shows that no kill tore it

    def _implement(self):
        def on_write(name, text):
            self._log("wrote", name=name, text=text)

        implementer = Implementer(self._task, self._folder, on_write)
        if implementer.conflicts():
            first = claim(self._own / "resolved")
            act = (first and self._scenario["resolver"]) or "resolve"
            self._log("merging", acts=[act])
            getattr(implementer, act)()
            return
        rounds = self._scenario["moves"].get(self._task, [[]])
        # A fix has no first attempt: it begins with round 1.
        round = min(max(self._request["round"] - (self._task == "request"), 0), len(rounds) - 1)
        self._log("working", acts=rounds[round])
        implementer.perform(rounds[round], shares_file=bool(self._scenario["resolver"]))
        if "kill" in rounds[round] and claim(self._own / f"killed-{self._task}-{round}"):
            self._kill_controller()

    def _kill_controller(self):
        """An earlier kill leaves a stale holder, so only this process's ancestor is killed."""
        notes = (self._folder / "repo/.git/sdd/runs").glob("*/holder")
        holders, pid = {int(note.read_text().split()[0]) for note in notes}, os.getppid()
        while pid > 1 and pid not in holders:
            pid = int(sh(f"ps -o ppid= -p {pid}") or 0)
        if pid > 1:
            os.kill(pid, signal.SIGKILL)
            sys.exit()


def main(folder):
    with (folder / "agent/busy").open("w") as busy:
        fcntl.flock(busy, fcntl.LOCK_SH)
        request = json.load(sys.stdin)
        assert Path.cwd().is_relative_to(folder), "the agent was started outside the test's folder"
        agent = Agent(folder, request)
        agent.act()
    usage = {"input_tokens": 100, "output_tokens": 10, "cost_usd": 0.01}
    print(json.dumps({"result": agent.result(), "usage": usage}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
