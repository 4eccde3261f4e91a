"""Plays one scenario: starts sdd, resumes it after each kill, and has every ending judged."""

import fcntl
import signal
from dataclasses import dataclass, field

from tests.e2e.acceptance import history, user
from tests.e2e.acceptance.oracle import Oracle, Violation
from tests.e2e.acceptance.scenario import Scenario

COMMANDS = {
    "run": ("run", "PLAN.md"),
    "jobs": ("run", "PLAN.md", "--jobs", "3"),
    "in-place": ("run", "PLAN.md", "--in-place"),
    "do": ("do", "Add a part to the shop"),
    "ticket": ("ticket", "TICKET.md"),
}
LATER_COMMANDS = {
    "fix": ("fix", "PLAN.md", "-m", "Add one more part"),
    "sync": ("sync", "PLAN.md"),
    "adopt": ("run", "PLAN.md", "--adopt"),
}
MOST_STARTS = 20


@dataclass
class Outcome:
    scenario: Scenario
    code: int | None = None
    """The last exit code; None after a traceback."""
    kills: int = 0
    violations: list[Violation] = field(default_factory=list)

    def lines(self):
        case = f"case {self.scenario.number} ({self.scenario.workflow})"
        return [f"{case}: {kind}: {detail}" for kind, detail in self.violations]


def play(folder, scenario):
    return _Case(folder.resolve(), scenario).play()


class _Case:
    def __init__(self, folder, scenario):
        self._scenario, self._project = scenario, user.build(folder, scenario)
        self._oracle, self._outcome = Oracle(self._project, scenario), Outcome(scenario)
        self._faults, self._command = iter(scenario.faults), COMMANDS[scenario.workflow]

    def play(self):
        self._run_to_an_end()
        if self._outcome.code == 1 and self._scenario.tries_again:
            self._project.write("docs/by-the-user.txt", "Written between two runs.\n")
            self._run_to_an_end()
        for name, fault in zip(self._scenario.afterwards, self._scenario.later_faults, strict=True):
            if self._outcome.code != 0:
                break
            if name != "fix":
                branch = "main" if name == "sync" else "sdd/PLAN"
                self._oracle.expect(user.commit_on(self._project, branch), branch)
            self._faults, self._command = iter([fault]), LATER_COMMANDS[name]
            self._run_to_an_end()
        self._outcome.violations = list(dict.fromkeys(self._outcome.violations))
        return self._outcome

    def _run_to_an_end(self):
        outcome, earlier = self._outcome, len(self._oracle.log())
        for _ in range(MOST_STARTS):
            # Once an implementer has started, the run surely has the checks on record.
            on_record = history.dispatched(self._oracle.log()[earlier:])
            outcome.code, said = self._start(self._scenario.checks_by_flag and not on_record)
            if outcome.code != -signal.SIGKILL:
                break
            outcome.kills += 1
        last_words = " | ".join(said.strip().splitlines()[-3:])[-400:]
        if outcome.code is None:
            outcome.violations.append(Violation("traceback", last_words))
        elif outcome.code not in (0, 1, 2, 3):
            outcome.violations.append(Violation("no proper exit", f"{outcome.code}: {last_words}"))
        outcome.violations += self._oracle.judge(outcome.code, said, last_words)

    def _start(self, names_checks):
        checks = user.checks_as_typed(self._scenario, self._project.folder) * names_checks
        args = (*self._command, *(f"--check={check}" for check in checks))
        fault = next(self._faults, "")
        try:
            done = self._project.sdd(*args, env={"SDD_FAULT": fault}, code=None)
            code, said = done.returncode, done.stdout + done.stderr
        except AssertionError as traceback:
            code, said = None, str(traceback)
        with (self._project.agent / "busy").open("w") as busy:
            fcntl.flock(busy, fcntl.LOCK_EX)  # waits for agents that outlived a kill
        with (self._project.folder / "output.txt").open("a") as output:
            print(f"$ SDD_FAULT={fault!r} sdd {' '.join(args)}\n{said}exit {code}\n", file=output)
        return code, said
