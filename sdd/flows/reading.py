"""Takes pre-flight's word on which lines of a loose plan are its tasks."""

from sdd.domain.errors import NoWork
from sdd.domain.facts import PlanRead, Reading, RemovedTask, Reopened
from sdd.domain.keys import Key
from sdd.domain.plan_snapshot import PlannedTask, PlanSnapshot
from sdd.domain.reading import as_reading, planning_command, with_ids, with_known_ids
from sdd.domain.results import ReadTask
from sdd.domain.state import State
from sdd.domain.steps import ApplyReading
from sdd.domain.text import count, one_line, some_of
from sdd.flows.context import Context

_LISTED = 12


def guess_to_confirm(state: State) -> tuple[ReadTask, ...] | None:
    return as_reading(state.plan.tasks) if state.tasks.awaits_reading else None


async def take_reading(ctx: Context, answer: tuple[ReadTask, ...] | None) -> None:
    """Makes pre-flight's answer the run's tasks. Without one, the tasks stay as they are."""
    state, old = ctx.state, ctx.state.plan
    if (guess := guess_to_confirm(state)) is None:
        return
    is_first = not state.tasks.preflight
    reading = guess if answer is None else with_ids(answer, guess)
    if not reading and is_first:
        raise NoWork(_no_tasks(state.started.source, answered=answer is not None))
    if answer is None and not old.is_reading:
        return
    if not reading:  # no work is left, and what is done stays on the record
        reading = tuple(task.replace(done=True) for task in guess)
    if not is_first:
        reading = with_known_ids(reading, old.tasks, {*old.by_id, *state.tasks.completed})

    key = Key("preflight") / f"reading-{state.tasks.readings}"
    plan = await ctx.do(key / "apply", ApplyReading(plan=old, reading=reading))
    gone = [] if is_first else [task for task in old.tasks if task.id not in plan.by_id]
    for task in gone:
        if opened := state.work.underway.get(task.id):
            dropped = Reopened(tasks=opened.tasks, why="the plan is now read in another way")
            await ctx.note(key / f"dropped-{task.id}", dropped)
    removed = (
        RemovedTask(id=task.id, title=task.title, built=task.id in state.tasks.completed)
        for task in gone
        if not any(_overlap(task, other) for other in plan.tasks)
    )
    await ctx.note(key, _ruling(old, PlanRead(plan=plan, removed=tuple(removed))))


def _no_tasks(source: str, answered: bool) -> str:
    why = "pre-flight read it, and found no work to do" if answered else "pre-flight named none"
    return (
        f'{source}: no tasks found; {why}. Head each task "### Task 1: Title", or have a model '
        f"turn it into a plan: {planning_command(source)}"
    )


def _overlap(one: PlannedTask, other: PlannedTask) -> bool:
    return one.line <= other.end_line and other.line <= one.end_line


def _ruling(old: PlanSnapshot, read: PlanRead) -> Reading:
    tasks, size = read.plan.tasks, count(len(read.plan.tasks), "task")
    places = [_place(task) for task in tasks[:_LISTED]]
    if len(tasks) > _LISTED:
        places.append(f"and on to line {tasks[-1].end_line}")
    agrees = [(task.line, task.done) for task in tasks] == [(t.line, t.done) for t in old.tasks]
    verdict = "confirmed them" if agrees else "chose them"
    dropped = [
        f'"{one_line(task.title, 60)}"'
        for task in old.tasks
        if not task.done and not any(_overlap(task, other) for other in tasks)
    ]
    rest = (
        f"the rest is context, including {some_of(dropped)}" if dropped else "the rest is context"
    )
    return Reading(
        read=read,
        what=f"the plan has {size} (by line: {', '.join(places)}), and {rest}",
        why=f"it is in no fixed format, and pre-flight {verdict}",
        cost_if_wrong="work is left out, or something is built that you did not want",
        about="which lines of the plan are its tasks",
    )


def _place(task: PlannedTask) -> str:
    lines = f"{task.line}-{task.end_line}" if task.end_line > task.line else str(task.line)
    return f"{lines} done" if task.done else lines
