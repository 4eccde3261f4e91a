"""What `sdd run --dry-run` prints."""

from sdd.domain.text import count, dollars, one_line
from sdd.views.dry_run import DryRun
from sdd.views.estimate import Estimate
from sdd.views.queue import QueueDryRun
from sdd.views.terminal.layout import heading, section, table

_BASIS_IN_WORDS = {
    ("plan",): "From the plan's size and assumed token counts; no past run here gives these costs.",
    ("past runs",): "From the costs of this repository's past runs.",
    ("past runs", "plan"): "From this repository's past runs, and the plan's size for the rest.",
}
_BEFORE_PREFLIGHT = "Pre-flight may still change tiers, add dependencies and batch small tasks."


def as_text(dry_run: DryRun) -> str:
    rows = (
        (t.id, one_line(t.title, 44), t.state, one_line(", ".join(t.after), 24), t.model or "")
        for t in dry_run.tasks
    )
    path = dry_run.critical_path
    sharing = [
        one_line(f"task {task.id} waits for {other}: it {why}")
        for task in dry_run.tasks
        for other, why in task.why.items()
        if why.startswith("shares")
    ]
    return "\n".join(
        (
            heading(f"Dry run: {count(len(dry_run.tasks), 'task')}; nothing is dispatched."),
            "",
            *table(("task", "title", "state", "after", "implementer"), rows),
            "",
            f"Critical path: {' -> '.join(path) or 'none'} ({count(len(path), 'step')})",
            *section("Shared files", sharing),
            *section("Models", (f"{role}: {model}" for role, model in dry_run.models.items())),
            *section("Checks", dry_run.checks or ["none declared; pre-flight will propose some"]),
            *section("Setup", dry_run.setup),
            "",
            *estimate_lines(dry_run.estimate),
            *_other_mode(dry_run),
            *_time_saved(dry_run.time_with_jobs),
            f"Budget: {dollars(dry_run.budget)}; the run pauses there. --budget sets another.",
            *([] if dry_run.preflight_done else ["", _BEFORE_PREFLIGHT]),
        )
    )


def dry_run_text(queue: QueueDryRun) -> str:
    plans = (
        heading(entry.plan + (f", stacked on {entry.stacked_on}" if entry.stacked_on else ""))
        + f"\n{as_text(entry.run)}"
        for entry in queue.plans
    )
    return "\n\n".join((*plans, "\n".join(estimate_lines(queue.estimate, "All plans"))))


def _time_saved(time_with_jobs: dict[int, float]) -> list[str]:
    each = [f"{1 - share:.0%} with --jobs {jobs}" for jobs, share in time_with_jobs.items()]
    return [f"Time saved on the tasks, against one job: up to {', '.join(each)}"] if each else []


def _other_mode(dry_run: DryRun) -> list[str]:
    other = dry_run.other_estimate
    if other == dry_run.estimate:
        return []
    mode = "With --no-lean" if dry_run.lean else "With --lean, which leaves out tasks' own reviews"
    return [f"{mode}: {count(other.dispatches, 'dispatch')}; {_cost(other)}"]


def _cost(estimate: Estimate) -> str:
    if estimate.low_usd is None or estimate.high_usd is None:
        return "cost unknown"
    return f"{dollars(estimate.low_usd)} to {dollars(estimate.high_usd)}"


def estimate_lines(estimate: Estimate, label: str = "Estimate") -> list[str]:
    if not estimate.high_dispatches:
        return [heading(f"{label}: nothing is left to dispatch.")]
    if estimate.low_usd is None or estimate.high_usd is None:
        why = (
            f"No price and no past cost is known for {', '.join(estimate.unpriced_models)}; "
            "the setting `prices` can give one."
        )
    else:
        why = _BASIS_IN_WORDS[tuple(estimate.basis)]
    return [
        heading(f"{label}: {count(estimate.dispatches, 'dispatch')} to come; {_cost(estimate)}"),
        f"  With fix rounds, about {estimate.high_dispatches}. Only the budget is a limit.",
        f"  {one_line(why)}",
    ]
