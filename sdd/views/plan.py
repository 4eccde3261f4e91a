"""What `sdd check` shows of a plan."""

from dataclasses import dataclass, field

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.task_graph import waits
from sdd.domain.text import count, one_line, printable
from sdd.plans.model import Plan, PlanSection, Task, Use

_LISTED = 4
_GOES_TO: dict[Use, str] = {
    "context": "every agent, as background",
    "phase": "the briefs of its tasks",
    "constraints": "every brief, as constraints",
    "rules": "every brief",
    "checks": "the checks",
    "none": "pre-flight and final review only",
}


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


@dataclass(frozen=True)
class PlanSummary:
    title: str
    dialect: str
    spec: str | None
    checks: list[str]
    tasks: list[PlanTaskSummary]
    warnings: list[str]
    errors: list[str]
    skipped: list[str]
    checkpoints: list[str]
    """The tasks after which a run pauses."""
    sections: list[PlanSection] = field(default_factory=list)
    waits: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each task that will run, those that it directly waits for, and why."""


def summary_of(plan: Plan) -> PlanSummary:
    return PlanSummary(
        title=plan.title,
        dialect=plan.dialect,
        spec=plan.spec,
        checks=list(plan.checks),
        tasks=list(map(_task_summary, plan.tasks)),
        warnings=list(map(str, plan.warnings)),
        errors=list(map(str, plan.errors)),
        skipped=[task.id for task in plan.tasks if task.skip is not None],
        checkpoints=_checkpoints(plan),
        sections=list(plan.sections),
        waits=_waits(plan),
    )


def _waits(plan: Plan) -> dict[str, dict[str, str]]:
    tasks = [PlannedTask.model_validate(task, from_attributes=True) for task in plan.tasks]
    pending = [task for task in tasks if not task.done and task.skip is None]
    return (
        {}
        if plan.errors
        else waits(pending, [task for task in tasks if task.done or task.skip is not None])
    )


def _checkpoints(plan: Plan) -> list[str]:
    return [
        task.id for task in plan.tasks if task.checkpoint and not task.done and task.skip is None
    ]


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
    )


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
    waiting = _waits(plan)
    for at, task in enumerate(plan.tasks):
        cells = (
            task.id + (" (done)" if task.done else "" if task.skip is None else " (skipped)"),
            f"{task.line}-{task.end_line}",
            one_line(task.title, 80),
            _needs(task, waiting.get(task.id, {})) if at or task.depends_on else "none",
            str(len(task.files) or ""),
        )
        table.add_row(*map(Text, cells), style="dim" if task.done else None)
    return table


def _needs(task: Task, waiting: dict[str, str]) -> str:
    if task.depends_on is None:
        return "all above"
    unstated = (f"{id} ({why})" for id, why in waiting.items() if why.startswith("shares"))
    needs = [*task.depends_on, *unstated]
    more = len(needs) - _LISTED
    listed = one_line(", ".join(needs[:_LISTED])) or "none"
    return f"{listed} and {more} more" if more > 0 else listed


def section_table(plan: Plan) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Section", overflow="fold")
    table.add_column("Lines", no_wrap=True)
    table.add_column("Goes to")
    for section in plan.sections:
        goes_to = "the task order; " * section.dependencies + _GOES_TO[section.use]
        title = one_line(section.title, 40) or "(opening)"
        table.add_row(*map(Text, (title, f"{section.line}-{section.end_line}", goes_to)))
    return table


def notes(plan: Plan) -> Group:
    lines = [Text.assemble(("Spec: ", "bold"), one_line(plan.spec))] if plan.spec else []
    lines += [Text.assemble(("Check: ", "bold"), printable(check)) for check in plan.checks]
    if waiting := ", ".join(_checkpoints(plan)):
        said = f"the run pauses for you after task {waiting}"
        lines.append(Text.assemble(("Checkpoint: ", "bold"), said))
    lines += [Text.assemble(("warning: ", "yellow"), one_line(str(w))) for w in plan.warnings]
    return Group(*lines)
