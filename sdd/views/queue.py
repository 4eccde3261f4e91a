"""A queue of plans, as `--json` prints it, the Python API returns it and a person reads it."""

import shlex
from dataclasses import dataclass, field

from sdd.domain.text import count, one_line
from sdd.views import closing, costs, dry_run
from sdd.views.dry_run import DryRun
from sdd.views.estimate import Estimate, estimate_lines
from sdd.views.layout import heading, section, table
from sdd.views.run_result import RunResult

_EXIT_CODES = {"error": 2, "paused": 3, "failed": 1, "complete": 0}
_WORDS = {"complete": "accepted", "failed": "not accepted", "held": "held back"}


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
        return cls(next(filter(states.__contains__, _EXIT_CODES)), cost, budget, plans)

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.state]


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


def tally(queue: QueueResult) -> str:
    accepted = sum(entry.state == "complete" for entry in queue.plans)
    return f"{accepted} of {count(len(queue.plans), 'plan')} accepted"


def verdict(entry: QueueEntry) -> str:
    """With the first check that never passed, as a run's own verdict has it."""
    never = entry.run.never_passed if entry.state == "complete" else []
    caveat = f", but `{one_line(never[0], 60)}` never passed" if never else ""
    return _WORDS.get(entry.state, entry.state) + caveat


def spend(queue: QueueResult) -> str:
    unpriced = {model for entry in queue.plans for model in entry.run.unpriced_models}
    estimated = {model for entry in queue.plans for model in entry.run.estimated_models}
    limit = "" if queue.budget is None else f" of a budget of {costs.dollars(queue.budget)}"
    return f"{costs.dollars(queue.cost_usd)}{limit}{costs.caveats(estimated, unpriced)}"


def as_text(queue: QueueResult) -> str:
    headings = ("plan", "result", "branch", "tasks", "cost")
    lines = [heading(f"Queue: {tally(queue)}."), "", *table(headings, map(_row, queue.plans), 2)]
    for entry in queue.plans:
        lines += section(entry.plan, _remarks(entry))
    lines += ["", f"Cost:   {one_line(spend(queue))}", "Read:   sdd status PLAN, sdd report PLAN"]
    if any(entry.run.questions for entry in queue.plans):
        lines.append('Next:   sdd answer PLAN "your answer", then the same command')
    elif queue.state == "paused" and queue.budget is not None and queue.cost_usd >= queue.budget:
        lines.append("Next:   the same command with a higher --budget")
    elif queue.state in ("paused", "error"):
        lines.append("Next:   the same command resumes the queue")
    if any(entry.state == "complete" and not entry.run.taken for entry in queue.plans):
        order = ", in the stack's order" * any(entry.stacked_on for entry in queue.plans)
        lines.append(f"Take:   sdd finish PLAN --merge (or --pr, --keep, --discard){order}")
    by_hand = (f"{entry.plan}: {step}" for entry in queue.plans for step in entry.run.check_by_hand)
    return "\n".join((*lines, *closing.checklist(by_hand)))


def dry_run_text(queue: QueueDryRun) -> str:
    plans = (
        heading(entry.plan + (f", stacked on {entry.stacked_on}" if entry.stacked_on else ""))
        + f"\n{dry_run.as_text(entry.run)}"
        for entry in queue.plans
    )
    return "\n\n".join((*plans, "\n".join(estimate_lines(queue.estimate, "All plans"))))


def _row(entry: QueueEntry) -> tuple[str, ...]:
    run = entry.run
    done = sum(task.state in ("complete", "skipped") for task in run.tasks)
    branch = (run.state != "queued" and run.branch) or "-"
    tasks = f"{done}/{len(run.tasks)}"
    cost = costs.cell(run.cost_usd, bool(run.estimated_models), bool(run.unpriced_models))
    return entry.plan, verdict(entry), branch, tasks, cost


def _remarks(entry: QueueEntry) -> list[str]:
    run, state = entry.run, _WORDS.get(entry.state, entry.state).capitalize()
    return [
        *([f"{state}: {one_line(entry.reason, 600)}"] if entry.reason else []),
        *([entry.behind] if entry.behind else []),
        *(f"Still open: [{finding.short_id}] {finding.text}" for finding in run.open),
        *(
            f"Ruling: [{r.id}] {r.what}" + (f" (on: {r.about})" if r.finding else "")
            for r in run.rulings
        ),
        *(f"Deferred: [{finding.short_id}] {finding.text}" for finding in run.deferred),
        *(f"Push the submodule {path} at {c[:7]}" for path, c in run.submodule_commits.items()),
    ]
