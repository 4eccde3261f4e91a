"""`sdd status`."""

from collections.abc import Sequence

from sdd.domain.text import one_line
from sdd.store.archive import finish_outcome
from sdd.store.run import Run
from sdd.views import closing, costs, summary
from sdd.views.layout import heading, section, table


def of_run(run: Run) -> str:
    state, started = run.state, run.state.started
    where = f", on {started.branch}" if started.branch else ""
    end = finish_outcome(run)
    if (not end or end.how == "kept") and summary.branch_is_gone(run):
        where = f", at {state.tip[:7]}; its branch was deleted"
    elif end:
        where = f", {end.text}"
    lines = [heading(f"{started.source}: {summary.run_state(run)}{where}")]
    if state.stopped and not state.open_questions():
        lines.append(one_line(state.stopped, 400))

    per_task = costs.by_task(state)
    tasks = [
        (
            task.id,
            one_line(task.title, 36),
            summary.task_state(state, task),
            str(summary.rounds_spent(state, task.id)),
            *per_task.get(task.id, costs.Total()).cells(),
        )
        for task in state.plan.tasks
    ]
    if tasks:
        lines += ["", *table(("task", "title", "state", "fixes", *costs.HEADINGS), tasks, 6)]
    lines += closing.attempt_table(state)
    if roles := [(role, *total.cells()) for role, total in costs.by_role(state).items()]:
        lines += ["", *table(("role", *costs.HEADINGS), roles, 5)]
    lines += closing.decisions(state)
    lines += section("Questions", (f"{q.label}: {q.text}" for q in state.open_questions()))
    return "\n".join((*lines, "", *closing.footer(run)))


def of_runs(runs: Sequence[Run]) -> str:
    if not runs:
        return "No runs in this repository yet. `sdd run PLAN.md` starts one."
    rows = (
        (
            run.paths.name,
            one_line(run.state.started.source, 50),
            summary.run_state(run) + (f", {end.how}" if (end := finish_outcome(run)) else ""),
            closing.tasks_done(run.state),
            costs.cell_of_run(run.state),
        )
        for run in runs
    )
    return "\n".join(table(("run", "of", "state", "tasks", "cost"), rows, 2))
