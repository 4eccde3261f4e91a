"""What `sdd check` shows of a plan."""

from dataclasses import asdict, dataclass
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from sdd.domain.text import count, one_line, printable
from sdd.plan.model import Plan, Task

_LISTED = 4


@dataclass(frozen=True)
class PlanTaskSummary:
    id: str
    label: str
    title: str
    line: int
    end_line: int
    done: bool
    depends_on: list[str]
    waits_for_earlier: bool
    files: list[str]
    skipped: bool
    checkpoint: bool


@dataclass(frozen=True)
class PlanSummary:
    title: str
    dialect: str
    spec: str | None
    checks: list[str]
    tasks: list[PlanTaskSummary]
    warnings: list[str]
    errors: list[str]


def summary_of(plan: Plan) -> PlanSummary:
    return PlanSummary(
        title=plan.title,
        dialect=plan.dialect,
        spec=plan.spec,
        checks=list(plan.checks),
        tasks=list(map(_task_summary, plan.tasks)),
        warnings=list(map(str, plan.warnings)),
        errors=list(map(str, plan.errors)),
    )


def _task_summary(task: Task) -> PlanTaskSummary:
    return PlanTaskSummary(
        id=task.id,
        label=task.label,
        title=task.title,
        line=task.line,
        end_line=task.end_line,
        done=task.done,
        depends_on=list(task.depends_on or ()),
        waits_for_earlier=task.depends_on is None,
        files=list(task.files),
        skipped=task.skip is not None,
        checkpoint=task.checkpoint,
    )


def as_json(plan: Plan) -> dict[str, Any]:
    return asdict(summary_of(plan))


def heading(plan: Plan, name: str) -> Text:
    done = sum(task.done for task in plan.tasks)
    tasks = count(len(plan.tasks), "task") + (f", {done:,} done" if done else "")
    return Text.assemble((one_line(plan.title or name, 200), "bold"), f"\n{tasks} ({plan.dialect})")


def task_table(plan: Plan) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in ("Task", "Lines"):
        table.add_column(name, no_wrap=True)
    for name in ("Title", "Needs"):
        table.add_column(name, overflow="fold")
    table.add_column("Files", justify="right", no_wrap=True)
    for at, task in enumerate(plan.tasks):
        cells = (
            task.id + (" (done)" if task.done else "" if task.skip is None else " (skipped)"),
            f"{task.line}-{task.end_line}",
            one_line(task.title, 80),
            _needs(task) if at or task.depends_on else "none",
            str(len(task.files) or ""),
        )
        table.add_row(*map(Text, cells), style="dim" if task.done else None)
    return table


def _needs(task: Task) -> str:
    if task.depends_on is None:
        return "all above"
    more = len(task.depends_on) - _LISTED
    listed = ", ".join(task.depends_on[:_LISTED]) or "none"
    return f"{listed} and {more} more" if more > 0 else listed


def notes(plan: Plan) -> Group:
    lines = [Text.assemble(("Spec: ", "bold"), one_line(plan.spec))] if plan.spec else []
    lines += [Text.assemble(("Check: ", "bold"), printable(check)) for check in plan.checks]
    if waiting := ", ".join(task.id for task in plan.tasks if task.checkpoint and not task.done):
        said = f"the run pauses for you after task {waiting}"
        lines.append(Text.assemble(("Checkpoint: ", "bold"), said))
    lines += [Text.assemble(("warning: ", "yellow"), one_line(str(w))) for w in plan.warnings]
    return Group(*lines)
