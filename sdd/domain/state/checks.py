"""A run's checks, and which of them fail."""

from dataclasses import dataclass, field

from sdd.domain import facts
from sdd.domain.findings import CheckRun, failing
from sdd.domain.services import Service


@dataclass
class Checks:
    commands: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    proposed: tuple[str, ...] = ()
    """The checks and setup commands that pre-flight chose."""
    services: tuple[Service, ...] = ()
    """The services that pre-flight chose."""
    choices: int = 0
    baseline: dict[str, CheckRun] = field(default_factory=dict)
    red: tuple[str, ...] = ()
    """Checks that fail at the tip."""
    never_green: tuple[str, ...] = ()
    doubted: tuple[str, ...] = ()
    """Checks that fail at the base, and pass for the user."""
    flaky: dict[str, CheckRun] = field(default_factory=dict)
    stays_red: tuple[str, ...] = ()
    """Failing checks that pre-flight expects no task of the plan, as it is, to make pass."""

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.ChecksChosen():
                self.commands, self.setup = fact.checks, fact.setup
                self.proposed = tuple(dict.fromkeys(self.proposed + fact.proposed))
                self.choices += 1
            case facts.ServicesChosen():
                self.services = fact.services
            case facts.Baseline():
                self._take_baseline(fact)
                self._note_flaky(fact.runs)
            case facts.PreflightDone():
                self.stays_red = fact.result.stays_red
            case facts.PlanRead():
                self.stays_red = ()
            case facts.RoundJudged():
                passed = {run.command for run in fact.loop.checks if run.passed}
                self.never_green = tuple(c for c in self.never_green if c not in passed)
                self._note_flaky(fact.loop.checks)
            case facts.Landed():
                self.red = failing(fact.checks)
                self.never_green = tuple(c for c in self.never_green if c in self.red)
                self._note_flaky(fact.checks)

    def _take_baseline(self, fact: facts.Baseline) -> None:
        runs, self.doubted = fact.runs, fact.doubted
        commands = {run.command for run in runs}
        was_green = commands & set(self.baseline) - set(self.never_green) | set(fact.required)
        self.baseline.update({run.command: run for run in runs})
        self.red = (*(c for c in self.red if c not in commands), *failing(runs))
        never_green = (*(c for c in self.never_green if c not in commands), *failing(runs))
        self.never_green = tuple(c for c in never_green if c not in was_green)

    def _note_flaky(self, runs: tuple[CheckRun, ...]) -> None:
        self.flaky.update({run.command: run for run in runs if run.is_flaky})

    def failing(self, also: tuple[str, ...] = ()) -> tuple[str, ...]:
        """Those of the run's checks, its setup commands and `also` that fail at the tip."""
        return tuple(check for check in self.red if check in self.commands + self.setup + also)

    def never_passed(self) -> tuple[str, ...]:
        """The run's checks that were failing before it, and have not passed since."""
        return tuple(check for check in self.never_green if check in self.commands + self.setup)
