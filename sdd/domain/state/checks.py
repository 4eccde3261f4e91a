"""A run's checks, and which of them fail."""

from dataclasses import dataclass, field

from sdd.domain import facts
from sdd.domain.findings import CheckRun, failing


@dataclass
class Checks:
    commands: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    proposed: tuple[str, ...] = ()
    """The checks and setup commands that pre-flight chose."""
    choices: int = 0
    baseline: dict[str, CheckRun] = field(default_factory=dict)
    red: tuple[str, ...] = ()
    """Checks that fail at the tip."""
    never_green: tuple[str, ...] = ()
    doubted: tuple[str, ...] = ()
    """Checks that fail at the base, and pass for the user."""

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.ChecksChosen():
                self.commands, self.setup = fact.checks, fact.setup
                self.proposed = tuple(dict.fromkeys(self.proposed + fact.proposed))
                self.choices += 1
            case facts.Baseline():
                self._take_baseline(fact)
            case facts.RoundJudged():
                passed = {run.command for run in fact.loop.checks if run.passed}
                self.never_green = tuple(c for c in self.never_green if c not in passed)
            case facts.Landed():
                self.red = failing(fact.checks)
                self.never_green = tuple(c for c in self.never_green if c in self.red)

    def _take_baseline(self, fact: facts.Baseline) -> None:
        runs, self.doubted = fact.runs, fact.doubted
        commands = {run.command for run in runs}
        was_green = commands & set(self.baseline) - set(self.never_green) | set(fact.required)
        self.baseline.update({run.command: run for run in runs})
        self.red = (*(c for c in self.red if c not in commands), *failing(runs))
        never_green = (*(c for c in self.never_green if c not in commands), *failing(runs))
        self.never_green = tuple(c for c in never_green if c not in was_green)

    def never_passed(self) -> tuple[str, ...]:
        """The run's checks that were failing before it, and have not passed since."""
        return tuple(check for check in self.never_green if check in self.commands + self.setup)
