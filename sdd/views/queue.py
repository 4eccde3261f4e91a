"""A queue of plans, as `--json` prints it and the Python API returns it."""

import shlex
from dataclasses import dataclass, field

from sdd.domain.text import count
from sdd.views import costs
from sdd.views.dry_run import DryRun
from sdd.views.estimate import Estimate
from sdd.views.run_result import RunResult, in_words

_EXIT_CODES = {"error": 2, "paused": 3, "failed": 1, "complete": 0}


@dataclass(frozen=True)
class QueueEntry:
    plan: str
    state: str
    """`complete`, `failed`, `paused`, `held` or `error`."""
    reason: str | None
    stacked_on: str | None
    behind: str | None
    """Says so, with the remedy, if the plan below has commits that this one lacks."""
    run: RunResult

    @property
    def outcome(self) -> str:
        return in_words(self.state) + (self.run.caveat if self.state == "complete" else "")


@dataclass(frozen=True)
class QueueResult:
    state: str
    """`error`, `paused`, `failed` or `complete`: the first of these that any plan is in."""
    cost_usd: float
    budget: float | None
    plans: list[QueueEntry]

    @classmethod
    def of(cls, plans: list[QueueEntry], budget: float | None) -> "QueueResult":
        states, waits_in_vain = set(), False
        for entry in plans:
            # Running the command again does nothing for a plan that is stacked on a rejected one.
            waits_in_vain = waits_in_vain and entry.stacked_on is not None
            if entry.state in _EXIT_CODES:
                states.add(entry.state)
            elif not waits_in_vain:
                states.add("paused")
            waits_in_vain = waits_in_vain or entry.state == "failed"
        cost = round(sum(entry.run.cost_usd for entry in plans), 6)
        return cls(next(state for state in _EXIT_CODES if state in states), cost, budget, plans)

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.state]

    @property
    def tally(self) -> str:
        accepted = sum(entry.state == "complete" for entry in self.plans)
        return f"{accepted} of {count(len(self.plans), 'plan')} accepted"

    @property
    def spend(self) -> str:
        unpriced = {model for entry in self.plans for model in entry.run.unpriced_models}
        estimated = {model for entry in self.plans for model in entry.run.estimated_models}
        limit = "" if self.budget is None else f" of a budget of {costs.dollars(self.budget)}"
        return f"{costs.dollars(self.cost_usd)}{limit}{costs.caveats(estimated, unpriced)}"


@dataclass(frozen=True)
class PlanDryRun:
    plan: str
    stacked_on: str | None
    run: DryRun


@dataclass(frozen=True)
class QueueDryRun:
    state: str
    plans: list[PlanDryRun]
    estimate: Estimate = field(default_factory=Estimate)


def sync_advice(plan: str, below: str, ref: str) -> str:
    command = shlex.join(("sdd", "sync", plan, "--from", ref))
    return f"{below} has commits that the run of {plan} lacks; `{command}` takes them in"
