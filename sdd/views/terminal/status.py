"""`sdd status`."""

from collections.abc import Sequence

from sdd.domain.text import one_line
from sdd.views import costs
from sdd.views.run_result import RunResult
from sdd.views.summary import Summary
from sdd.views.terminal import closing
from sdd.views.terminal.layout import heading, section, table


def of_run(run: Summary) -> str:
    lines = [heading(f"{run.source}: {run.state}{_where(run)}")]
    if run.paused_because and not run.questions:
        lines.append(one_line(run.paused_because, 400))
    if run.tasks:
        tasks = (
            (t.id, one_line(t.title, 36), t.state, str(t.rounds), *t.cells()) for t in run.tasks
        )
        lines += ["", *table(("task", "title", "state", "fixes", *costs.HEADINGS), tasks, 6)]
    if run.roles:
        roles = ((role, *total.cells()) for role, total in run.roles.items())
        lines += ["", *table(("role", *costs.HEADINGS), roles, 5)]
    lines += closing.sections(run)
    lines += section("Questions", (f"{q.label}: {q.text}" for q in run.questions))
    return "\n".join((*lines, "", *closing.footer(run)))


def _where(run: Summary) -> str:
    if run.surroundings.branch_is_gone and run.taken in (None, "kept"):
        return f", at {run.head[:7]}; its branch was deleted"
    if finish := run.surroundings.finish:
        return f", {finish.text}"
    return f", on {run.branch}" if run.branch else ""


def of_runs(runs: Sequence[RunResult]) -> str:
    if not runs:
        return "No runs in this repository yet. `sdd run PLAN.md` starts one."
    rows = (
        (
            run.name,
            one_line(run.source, 50),
            f"{run.state}, {run.taken}" if run.taken else run.state,
            run.progress or "-",
            run.cost,
        )
        for run in runs
    )
    return "\n".join(table(("run", "of", "state", "tasks", "cost"), rows, 2))
