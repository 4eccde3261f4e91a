"""Compares an edited plan with the version that a run has been using."""

from dataclasses import dataclass, field
from difflib import SequenceMatcher

from sdd.domain.facts import RemovedTask
from sdd.domain.plan_snapshot import PlannedTask, PlanSnapshot, successor
from sdd.domain.state import State


@dataclass
class PlanRevision:
    changed: list[str] = field(default_factory=list)
    """Started tasks whose text has changed."""
    constraints: bool = False
    moved: dict[str, str] = field(default_factory=dict)
    """The old and new ids of renumbered tasks."""
    replaced: list[str] = field(default_factory=list)
    """Started tasks whose id was removed or now belongs to a different task."""

    @classmethod
    def between(cls, state: State, new: PlanSnapshot) -> "PlanRevision":
        old, started = (
            state.plan,
            {*state.tasks.completed, *state.work.underway, *state.tasks.imported_rounds},
        )
        if not started and not state.tasks.preflight:
            return cls()
        unchanged = {c.id for c in old.tasks if _fingerprint(new, c.id) == c.fingerprint}
        edited = [task for task in old.tasks if task.id not in unchanged]
        unclaimed = {task.title: task.id for task in new.tasks if task.id not in unchanged}
        moved = {
            task.id: unclaimed.pop(task.title)
            for task in edited
            if task.title in unclaimed and _title(new, task.id) != task.title
        }
        changed = [task for task in edited if task.id in started]
        changed += (  # it is too late to skip these
            task
            for task in old.tasks
            if task.id in unchanged and task.id in state.tasks.completed
            if task.skip is None and new.by_id[task.id].skip is not None
        )
        return cls(
            changed=[task.id for task in changed],
            constraints=old.constraints.split() != new.constraints.split(),
            moved=moved,
            replaced=[
                task.id
                for task in changed
                if task.id in moved or task.id in moved.values() or not _resembles(task, new)
            ],
        )

    @property
    def needs_consent(self) -> list[str]:
        what = [f"task {id}" for id in self.changed if id not in self.moved]
        if self.constraints:
            what.append("the Global Constraints")
        if self.moved:
            what.append("the numbering")
        return what


def edited_and_removed(
    state: State, new: PlanSnapshot
) -> tuple[tuple[str, ...], tuple[RemovedTask, ...]]:
    """A change to the constraints edits every task. A task that was ticked is not missed."""
    old, edited, removed = state.plan, [], []
    built = {id for landed in state.work.landed.values() for id in landed.tasks} | {
        *state.tasks.completed
    }
    same_constraints = old.constraints.split() == new.constraints.split()
    for task in old.tasks:
        if now := successor(task.id, task.title, old, new):
            if now.fingerprint != task.fingerprint or not same_constraints:
                edited.append(now.id)
        elif task.id in built or not task.done:
            removed.append(RemovedTask(id=task.id, title=task.title, built=task.id in built))
    return tuple(edited), tuple(removed)


def is_another_plan(old: PlanSnapshot, new: PlanSnapshot) -> bool:
    """Whether a file holds a new plan, rather than an edit of the one that was there."""
    if {task.fingerprint for task in old.tasks} & {task.fingerprint for task in new.tasks}:
        return False
    shared_titles = {task.title for task in old.tasks} & {task.title for task in new.tasks}
    return old.title != new.title or not shared_titles


def _fingerprint(plan: PlanSnapshot, id: str) -> str | None:
    return plan.by_id[id].fingerprint if id in plan.by_id else None


def _title(plan: PlanSnapshot, id: str) -> str | None:
    return plan.by_id[id].title if id in plan.by_id else None


def _resembles(task: PlannedTask, new: PlanSnapshot) -> bool:
    title = _title(new, task.id)
    return title is not None and SequenceMatcher(None, task.title, title).ratio() >= 0.6
