"""A plan as `sdd check --json` prints it and the Python API returns it."""

from dataclasses import dataclass, field

from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.task_graph import waits
from sdd.plans.model import Plan, PlanSection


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
    guessed: bool
    """The plan is in no fixed format, so pre-flight may find other tasks in it."""
    spec: str | None
    checks: list[str]
    tasks: list[PlanTaskSummary]
    warnings: list[str]
    errors: list[str]
    skipped: list[str]
    checkpoints: list[str]
    """The tasks at which a run pauses."""
    for_person: list[str]
    """Those of `checkpoints` that no agent gets."""
    sections: list[PlanSection] = field(default_factory=list)
    waits: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each task that will run, those that it directly waits for, and why."""


def summary_of(plan: Plan) -> PlanSummary:
    open_tasks = list(filter(_will_run, plan.tasks))
    return PlanSummary(
        title=plan.title,
        dialect=plan.dialect,
        guessed=plan.guessed,
        spec=plan.spec,
        checks=list(plan.checks),
        tasks=list(map(_task_summary, plan.tasks)),
        warnings=list(map(str, plan.warnings)),
        errors=list(map(str, plan.errors)),
        skipped=[task.id for task in plan.tasks if task.skip is not None],
        checkpoints=[task.id for task in open_tasks if task.checkpoint or task.for_person],
        for_person=[task.id for task in open_tasks if task.for_person],
        sections=list(plan.sections),
        waits=_waits(plan),
    )


def _will_run(task: PlannedTask) -> bool:
    return not task.done and task.skip is None


def _waits(plan: Plan) -> dict[str, dict[str, str]]:
    if plan.errors:
        return {}
    tasks = plan.tasks
    return waits(list(filter(_will_run, tasks)), [task for task in tasks if not _will_run(task)])


def _task_summary(task: PlannedTask) -> PlanTaskSummary:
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
