"""The order of a plan's work: batches, dependencies and the critical path."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.results import TaskGuidance

MAX_BATCH = 12


@dataclass(eq=False)
class TaskGroup:
    """A task, or a batch of tasks that share one brief and one review."""

    tasks: list[PlannedTask]
    uses: set[str] = field(default_factory=set)
    """The ids of its stated dependencies, including finished tasks."""
    after: set["TaskGroup"] = field(default_factory=set)
    before: list["TaskGroup"] = field(default_factory=list)
    chain: int = 1
    """The length of the longest chain of task groups that starts here."""

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(task.id for task in self.tasks)


def schedule(
    tasks: Sequence[PlannedTask],
    guidance: Mapping[str, TaskGuidance],
    batches: Sequence[Sequence[str]] = (),
    ticked: Sequence[PlannedTask] = (),
) -> list[TaskGroup]:
    """Groups the pending tasks and orders the groups so that one worker could run them."""
    tasks = _with_inherited(tasks, ticked)
    needs = {task.id: _stated_needs(task, guidance.get(task.id)) for task in tasks}
    declared = {task.id: task.depends_on for task in tasks}
    # Where pre-flight contradicts the plan, the plan's order wins.
    ordered = _in_order(tasks, needs) or _in_order(tasks, declared) or list(tasks)
    groups = _batched(ordered, needs, batches)
    _link(groups, needs)
    for group in reversed(groups):
        group.chain = 1 + max((later.chain for later in group.before), default=0)
    return groups


def dependencies(
    tasks: Sequence[PlannedTask],
    guidance: Mapping[str, TaskGuidance],
    ticked: Sequence[PlannedTask],
) -> dict[str, tuple[str, ...]]:
    """What each task directly waits for among `tasks`. Sharing a file is no dependency."""
    unshared = [task.replace(files=()) for task in tasks]
    groups = schedule(unshared, guidance, (), ticked)
    after = {group.ids[0]: tuple(other.ids[0] for other in group.after) for group in groups}
    return {task.id: after[task.id] for task in tasks}


def waits(tasks: Sequence[PlannedTask], ticked: Sequence[PlannedTask]) -> dict[str, dict[str, str]]:
    """For each task, those that it directly waits for before pre-flight has spoken, and why."""
    position = {task.id: index for index, task in enumerate(tasks)}
    return {
        group.ids[0]: {
            other.ids[0]: why_waiting(group, other)
            for other in sorted(group.after, key=lambda other: position[other.ids[0]])
        }
        for group in schedule(tasks, {}, (), ticked)
    }


def why_waiting(group: TaskGroup, other: TaskGroup) -> str:
    if not group.uses.isdisjoint(other.ids):
        return "dependency"
    theirs = {file for task in other.tasks for file in task.files}
    free = (task for task in group.tasks if task.depends_on is not None)
    shared = [file for task in free for file in task.files if file in theirs]
    return f"shares {shared[0]}" if shared else "plan order"


def critical_path(units: Sequence[TaskGroup]) -> list[TaskGroup]:
    path: list[TaskGroup] = []
    while units:
        path.append(max(units, key=lambda group: group.chain))
        units = path[-1].before
    return path


def time_with_jobs(groups: Sequence[TaskGroup], also: int = 2) -> dict[int, float]:
    """By each number of jobs that gains something, the least share of one job's time it needs.

    Assumes equal tasks, each half writing and half review. In a chain those halves overlap.
    """
    longest = (max((group.chain for group in groups), default=0) + 1) / 2
    shares: dict[int, float] = {}
    for jobs in sorted({2, 4, also}) if groups else ():
        share = round(max(longest / len(groups), 1 / jobs), 2)
        if share < min(shares.values(), default=1):
            shares[jobs] = share
    return shares


_Needs = Mapping[str, tuple[str, ...] | None]


def _with_inherited(
    tasks: Sequence[PlannedTask], ticked: Sequence[PlannedTask]
) -> list[PlannedTask]:
    # Depending on a ticked task means depending on its dependencies, because a checklist names
    # only the previous step.
    inherited: dict[str, tuple[str, ...]] = {}
    for task in ticked:
        inherited[task.id] = _expand_ticked(inherited, task.depends_on or ())
    return [
        task.replace(depends_on=task.depends_on + _expand_ticked(inherited, task.depends_on))
        if task.depends_on and inherited
        else task
        for task in tasks
    ]


def _expand_ticked(
    inherited: Mapping[str, tuple[str, ...]], ids: tuple[str, ...]
) -> tuple[str, ...]:
    return tuple(dict.fromkeys(other for id in ids for other in inherited.get(id, (id,))))


def _stated_needs(task: PlannedTask, guidance: TaskGuidance | None) -> tuple[str, ...] | None:
    advised = guidance.depends_on if guidance else None
    if task.depends_on is None and advised is None:
        return None
    return tuple(id for id in (*(task.depends_on or ()), *(advised or ())) if id != task.id)


def _in_order(tasks: Sequence[PlannedTask], needs: _Needs) -> list[PlannedTask] | None:
    """Sorts tasks in plan order, but after their dependencies. Returns None on a cycle."""
    position = {task.id: index for index, task in enumerate(tasks)}
    unmet = [{position[id] for id in needs[task.id] or () if id in position} for task in tasks]
    wanted_by: list[list[int]] = [[] for _ in tasks]
    for index, earlier in enumerate(unmet):
        for other in earlier:
            wanted_by[other].append(index)
    ready = [index for index, earlier in enumerate(unmet) if not earlier]
    ordered = []
    while ready:
        ordered.append(tasks[index := heapq.heappop(ready)])
        for later in wanted_by[index]:
            unmet[later].remove(index)
            if not unmet[later]:
                heapq.heappush(ready, later)
    return ordered if len(ordered) == len(tasks) else None


def _batched(
    tasks: list[PlannedTask], needs: _Needs, batches: Sequence[Sequence[str]]
) -> list[TaskGroup]:
    """Groups tasks by batch, unless that would move a task ahead of one that it must follow."""
    batch_of = {id: number for number, batch in enumerate(batches) for id in batch}
    groups: list[TaskGroup] = []
    latest: dict[int | None, int] = {}
    for task in tasks:
        index = latest.get(batch_of[task.id]) if task.id in batch_of else None
        if index is not None and len(groups[index].tasks) < MAX_BATCH:
            overtaken = (other for group in groups[index + 1 :] for other in group.tasks)
            if not any(_follows(task, other, needs) for other in overtaken):
                groups[index].tasks.append(task)
                continue
        latest[batch_of.get(task.id)] = len(groups)
        groups.append(TaskGroup([task]))
    return groups


def _follows(task: PlannedTask, other: PlannedTask, needs: _Needs) -> bool:
    stated = needs[task.id]
    return stated is None or other.id in stated or not set(task.files).isdisjoint(other.files)


def _link(groups: list[TaskGroup], needs: _Needs) -> None:
    group_of: dict[str, TaskGroup] = {}
    last_to_touch: dict[str, TaskGroup] = {}
    frontier: set[TaskGroup] = set()  # a group that waits for these waits for all earlier groups
    for group in groups:
        files = {file for task in group.tasks for file in task.files}
        group.uses = {id for task in group.tasks for id in needs[task.id] or ()} - set(group.ids)
        group.after = {group_of[id] for id in group.uses if id in group_of}
        group.after |= {last_to_touch[file] for file in files if file in last_to_touch}
        if any(needs[id] is None for id in group.ids):
            group.after |= frontier
        for earlier in group.after:
            earlier.before.append(group)
        frontier -= group.after
        frontier.add(group)
        group_of.update(dict.fromkeys(group.ids, group))
        last_to_touch.update(dict.fromkeys(files, group))
