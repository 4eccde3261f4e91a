"""Which tasks `--only`, `--until` and `--step` choose."""

from sdd.domain.errors import UsageError
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.task_graph import dependencies, schedule


def chosen_tasks(state: State, options: RunOptions) -> set[str] | None:
    """None if the run is not partial. Raises UsageError if a dependency is left out."""
    pending = state.tasks.pending()
    if not (options.only or options.until or (options.step and pending)):
        return None
    for id in filter(None, (*options.only, options.until)):
        if id not in state.plan.by_id:  # it may have been a task of the guess
            listed = ", ".join(list(state.plan.by_id)[:30])
            raise UsageError(f"the plan has no task {id!r}; its tasks are: {listed}")
    needs = dependencies(pending, state.tasks.guidance, state.tasks.skipped())
    if options.only:
        chosen = {id for id in options.only if id in needs}
    elif options.until:
        ids = list(state.plan.by_id)
        chosen = {id for id in ids[: ids.index(options.until) + 1] if id in needs}
        while more := {other for id in chosen for other in needs[id]} - chosen:
            chosen |= more
    else:
        order = [
            group.ids[0]
            for group in schedule(pending, state.tasks.guidance, (), state.tasks.skipped())
        ]
        chosen = {next(filter(state.work.underway.__contains__, order), order[0])}
    # A batch that has started is finished as one.
    chosen.update(*(state.work.underway[id].tasks for id in chosen if id in state.work.underway))
    for task in pending if options.only else ():
        is_new = task.id in chosen and task.id not in state.work.underway
        if is_new and (missing := [id for id in _all_needs(task.id, needs) if id not in chosen]):
            raise UsageError(
                f"task {task.id} depends on task {', '.join(missing[:10])}, not done yet. Add "
                "that to --only, skip it, or give the task a `Depends on:` line without it."
            )
    return chosen


def _all_needs(id: str, needs: dict[str, tuple[str, ...]]) -> list[str]:
    """Direct and indirect, in plan order."""
    found, frontier = set[str](), {id}
    while frontier := {other for task in frontier for other in needs[task]} - found:
        found |= frontier
    return [task for task in needs if task in found and task != id]
