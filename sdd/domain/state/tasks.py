"""A plan's tasks: what pre-flight said of them, and which are complete, skipped or pending."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from sdd.domain import facts
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.plan_snapshot import NO_PLAN, PlannedTask, PlanSnapshot
from sdd.domain.results import PreflightResult, TaskGuidance
from sdd.domain.state.user import UserInput
from sdd.domain.state.work import WorkItems


@dataclass
class Tasks:
    _user: UserInput
    _work: WorkItems
    plan: PlanSnapshot = NO_PLAN
    """Only `sdd run` has one."""
    preflight: PreflightResult | None = None
    batches: tuple[tuple[str, ...], ...] = ()
    guidance: dict[str, TaskGuidance] = field(default_factory=dict)
    """Keyed by task id, like the next three fields."""
    completed: dict[str, facts.Completed | facts.Imported] = field(default_factory=dict)
    imported_rounds: dict[str, facts.Imported] = field(default_factory=dict)
    reopenings: Counter[str] = field(default_factory=Counter)
    imported_base: Commit | None = None
    readings: int = 0
    reading_overruled: bool = False

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.PlanRead():
                self._take_plan(fact)
            case facts.Reading():
                self.readings, self.reading_overruled = self.readings + 1, False
            case facts.PreflightDone():
                self.preflight, self.batches = fact.result, fact.result.batches
                self.guidance = {task.id: task for task in fact.result.tasks}
            case facts.Completed():
                self._forget(fact.tasks)
                self.completed.update(dict.fromkeys(fact.tasks, fact))
            case facts.Reopened():
                self._forget(fact.tasks)
                self.reopenings.update(fact.tasks)
            case facts.Imported():
                self.imported_base = self.imported_base or fact.base
                if fact.means == "complete":
                    self._forget(fact.tasks)
                    self.completed[fact.tasks[0]] = fact
                elif fact.means == "round":
                    self._forget(fact.tasks)
                    self.imported_rounds[fact.tasks[0]] = fact

    def _take_plan(self, fact: facts.PlanRead) -> None:
        old, self.plan = self.plan.by_id, fact.plan
        # Pre-flight's guidance for an id does not apply to a different task with that id.
        same = {c.id for c in self.plan.tasks if c.id in old and old[c.id].title == c.title}
        self.guidance = {id: advice for id, advice in self.guidance.items() if id in same}
        self.batches = tuple(batch for batch in self.batches if same.issuperset(batch))
        moved = {new: self.completed.pop(old) for old, new in fact.renamed.items()}
        self.reopenings.update(list(fact.renamed))
        self.completed.update(moved)

    def _forget(self, tasks: Collection[str]) -> None:
        for task in tasks:
            self.completed.pop(task, None)
            self.imported_rounds.pop(task, None)

    def unreviewed(self) -> tuple[str, ...]:
        """The completed tasks that had no review of their own."""
        done = self.completed.items()
        return tuple(id for id, by in done if isinstance(by, facts.Completed) and by.checks_only)

    def acceptance(self, ids: Collection[str]) -> tuple[str, ...]:
        """These tasks' acceptance commands."""
        tasks = (self.plan.by_id[id] for id in ids if id in self.plan.by_id)
        return tuple(command for task in tasks for command in task.acceptance)

    def completed_by(self, work_item: str) -> list[str]:
        """The present ids of its tasks, since the plan may have been renumbered."""
        done = self.completed.items()
        return [id for id, by in done if getattr(by, "work_item", None) == Key(work_item).root]

    def were_redone(self, work_item: str) -> bool:
        """Whether other work has since completed all of this work item's tasks."""
        done = [self.completed.get(task) for task in self._work.opened[work_item].tasks]
        root = Key(work_item).root
        by_others = (isinstance(by, facts.Completed) and by.work_item != root for by in done)
        return bool(done) and all(by_others)

    def is_skipped(self, task: PlannedTask) -> bool:
        touched = task.id in self._work.underway or task.id in self.completed
        is_ticked = task.done and not touched and not self.reopenings[task.id]
        return is_ticked or self._is_skipped_by_user(task) or self._was_done_by_person(task)

    def _was_done_by_person(self, task: PlannedTask) -> bool:
        user = self._user
        return task.for_person and task.id in user.left_to_them and task.id not in user.checkpoints

    @property
    def awaits_reading(self) -> bool:
        """An agent that returned no reading at the start is not asked for one after each edit."""
        if self.plan.is_reading:
            return self.plan.guessed or self.reading_overruled
        return self.plan.guessed and not self.preflight

    def _is_skipped_by_user(self, task: PlannedTask) -> bool:
        if not self._user.skip_of(task) or task.id in self.completed:
            return False
        # Work that has landed has to be finished.
        opened = self._work.underway.get(task.id)
        return not (opened and opened.work_item in self._work.landed)

    def skipped_by_user(self) -> list[PlannedTask]:
        tasks = (self.plan.by_id.get(id) for id in self._user.skips)
        return [task for task in tasks if task and self._is_skipped_by_user(task)]

    def skipped(self) -> list[PlannedTask]:
        return list(filter(self.is_skipped, self.plan.tasks))

    def pending(self) -> list[PlannedTask]:
        tasks = self.plan.tasks
        return [c for c in tasks if c.id not in self.completed and not self.is_skipped(c)]
