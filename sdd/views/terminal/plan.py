"""What `sdd check` prints."""

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from sdd.domain.text import count, one_line, printable
from sdd.plans.model import Use
from sdd.views.plan import PlanSummary, PlanTaskSummary

_LISTED = 4
_GOES_TO: dict[Use, str] = {
    "context": "every agent, as background",
    "phase": "the briefs of its tasks",
    "constraints": "every brief, as constraints",
    "rules": "every brief",
    "checks": "the checks",
    "none": "pre-flight and final review only",
}


def heading(plan: PlanSummary, name: str) -> Text:
    done = sum(task.done for task in plan.tasks)
    tasks = count(len(plan.tasks), "task") + (f", {done:,} done" if done else "")
    return Text.assemble((one_line(plan.title or name, 200), "bold"), f"\n{tasks} ({plan.dialect})")


def task_table(plan: PlanSummary) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in ("Task", "Lines"):
        table.add_column(name, no_wrap=True)
    for name in ("Title", "Needs"):
        table.add_column(name, overflow="fold")
    table.add_column("Files", justify="right", no_wrap=True)
    skipped = set(plan.skipped)
    for at, task in enumerate(plan.tasks):
        cells = (
            task.id + (" (done)" if task.done else " (skipped)" if task.id in skipped else ""),
            f"{task.line}-{task.end_line}",
            one_line(task.title, 80),
            _needs(task, plan.waits.get(task.id, {})) if at or task.depends_on else "none",
            str(len(task.files) or ""),
        )
        table.add_row(*map(Text, cells), style="dim" if task.done else None)
    return table


def _needs(task: PlanTaskSummary, waiting: dict[str, str]) -> str:
    if task.waits_for_earlier:
        return "all above"
    unstated = (f"{id} ({why})" for id, why in waiting.items() if why.startswith("shares"))
    needs = [*task.depends_on, *unstated]
    more = len(needs) - _LISTED
    listed = one_line(", ".join(needs[:_LISTED])) or "none"
    return f"{listed} and {more} more" if more > 0 else listed


def section_table(plan: PlanSummary) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Section", overflow="fold")
    table.add_column("Lines", no_wrap=True)
    table.add_column("Goes to")
    for section in plan.sections:
        goes_to = ("the task order; " if section.dependencies else "") + _GOES_TO[section.use]
        title = one_line(section.title, 40) or "(opening)"
        table.add_row(*map(Text, (title, f"{section.line}-{section.end_line}", goes_to)))
    return table


def notes(plan: PlanSummary) -> Group:
    lines = [Text.assemble(("Spec: ", "bold"), one_line(plan.spec))] if plan.spec else []
    lines += [Text.assemble(("Check: ", "bold"), printable(check)) for check in plan.checks]
    if waiting := ", ".join(id for id in plan.checkpoints if id not in plan.for_person):
        said = f"the run pauses for you after task {waiting}"
        lines.append(Text.assemble(("Checkpoint: ", "bold"), said))
    if yours := ", ".join(plan.for_person):
        lines.append(
            Text.assemble(("For you: ", "bold"), f"the run waits until you do task {yours}")
        )
    if plan.guessed:
        said = "the plan is in no fixed format, so pre-flight will confirm or correct these tasks"
        lines.append(Text.assemble(("A guess: ", "bold"), said))
    lines += [Text.assemble(("warning: ", "yellow"), one_line(w)) for w in plan.warnings]
    return Group(*lines)
