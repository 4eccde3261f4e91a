"""The message that is printed when a queue of plans ends or pauses."""

from collections.abc import Iterator

from sdd.domain.text import one_line
from sdd.views.queue import QueueEntry, QueueResult
from sdd.views.run_result import in_words
from sdd.views.terminal.closing import checklist, finding_line, release_list, ruling_line
from sdd.views.terminal.layout import heading, labelled, section, table


def queue_message(queue: QueueResult) -> str:
    headings = ("plan", "result", "branch", "tasks", "cost")
    lines = [heading(f"Queue: {queue.tally}."), "", *table(headings, map(_row, queue.plans), 2)]
    runs = [(entry.plan, entry.run) for entry in queue.plans]
    lines += release_list(f"{plan}: {step}" for plan, run in runs for step in run.before_release)
    lines += checklist(f"{plan}: {step}" for plan, run in runs for step in run.check_by_hand)
    for entry in queue.plans:
        lines += section(entry.plan, _remarks(entry))
    lines += ["", *labelled("Cost", queue.spend)]
    lines += labelled("Read", "sdd status PLAN, sdd report PLAN")
    if any(entry.run.questions for entry in queue.plans):
        lines += labelled("Next", 'sdd answer PLAN "your answer", then the same command')
    elif queue.state == "paused" and queue.budget is not None and queue.cost_usd >= queue.budget:
        lines += labelled("Next", "the same command with a higher --budget")
    elif queue.state in ("paused", "error"):
        lines += labelled("Next", "the same command resumes the queue")
    if any(entry.state == "complete" and not entry.run.taken for entry in queue.plans):
        order = ", in the stack's order" if any(entry.stacked_on for entry in queue.plans) else ""
        lines += labelled("Take", f"sdd finish PLAN --merge (or --pr, --keep, --discard){order}")
    return "\n".join(lines)


def _row(entry: QueueEntry) -> tuple[str, ...]:
    run = entry.run
    branch = run.branch if run.branch and run.state != "queued" else "-"
    return entry.plan, entry.outcome, branch, run.progress or "-", run.cost


def _remarks(entry: QueueEntry) -> Iterator[str]:
    run = entry.run
    if entry.reason:
        yield f"{in_words(entry.state).capitalize()}: {one_line(entry.reason, 600)}"
    yield from filter(None, (run.overview, run.proved))
    if entry.behind:
        yield entry.behind
    yield from (f"Still open: {finding_line(finding)}" for finding in run.open)
    yield from (f"Ruling: {ruling_line(ruling)}" for ruling in run.rulings)
    yield from (f"Deferred: {finding_line(finding)}" for finding in run.deferred)
    for path, commit in run.submodule_commits.items():
        yield f"Push the submodule {path} at {commit[:7]}"
