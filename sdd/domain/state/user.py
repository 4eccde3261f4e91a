"""What the user has told a run, in the form that the run acts on."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TypeVar

from sdd.domain import facts
from sdd.domain.findings import Finding
from sdd.domain.plan_snapshot import PlannedTask, PlanSnapshot, successors

_ForTask = TypeVar("_ForTask", facts.Steered, facts.SkipRequested)


@dataclass
class UserInput:
    instructions: list[facts.Steered | facts.Requested] = field(default_factory=list)
    """Oldest first. An overruling is here as a request, even if it left nothing to repair."""
    skips: dict[str, facts.SkipRequested] = field(default_factory=dict)
    removed: list[facts.RemovedTask] = field(default_factory=list)
    overruled: dict[str, str] = field(default_factory=dict)
    """The user's words, by the ruling's id."""
    edits: dict[str, tuple[int, int]] = field(default_factory=dict)
    """By task, how many rulings and answers there were when the user last edited it."""

    requests: dict[str, facts.Requested] = field(default_factory=dict)
    """Keyed by work item, such as `fix-1`."""
    _made: Counter[str] = field(default_factory=Counter)

    wants_pause: bool = False
    checkpoints: tuple[str, ...] = ()
    """Completed tasks that wait for the user's approval, and tasks that wait for the user."""
    left_to_them: tuple[str, ...] = ()
    """The tasks for a person that the run has come to."""
    paused_at: tuple[str, ...] = ()
    """The checkpoints that the user has been told of."""

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.Steered():
                self.instructions.append(fact)
            case facts.SkipRequested():
                self.skips[fact.tasks[0]] = fact
            case facts.Reopened(why=facts.REDO):
                self.skips = {id: skip for id, skip in self.skips.items() if id not in fact.tasks}
            case facts.Requested():
                self.instructions.append(fact)
                self.add_request(fact)
            case facts.RequestRestarted():
                self.add_request(self.requests.pop(fact.work_item))
            case facts.PlanRead():
                self.removed += fact.removed
            case facts.Completed(checkpoint=True):
                self.checkpoints += fact.tasks
            case facts.LeftToPerson():
                self.left_to_them += fact.tasks
                if fact.waits:
                    self.checkpoints += fact.tasks
            case facts.PauseRequested():
                self.wants_pause = True
            case facts.RunPaused():
                self.wants_pause = False
                self.paused_at = self.checkpoints if fact.requested else self.paused_at
            case facts.Finished():
                self.wants_pause = False
            case facts.CheckpointPassed():
                self.checkpoints = tuple(id for id in self.checkpoints if id not in fact.tasks)
                self.paused_at = ()

    def add_request(self, request: facts.Requested) -> None:
        self._made[request.kind] += 1
        self.requests[f"{request.kind}-{self._made[request.kind]}"] = request

    def withdraw_overruling(self, ruling: facts.Ruling, started: Collection[str]) -> list[Finding]:
        """Forgets and returns earlier words on this ruling. A repair that has begun goes on."""
        earlier = [
            fact
            for fact in self.instructions
            if isinstance(fact, facts.Requested) and fact.overruled is ruling
        ]
        self.instructions = [fact for fact in self.instructions if fact not in earlier]
        self.requests = {k: r for k, r in self.requests.items() if k in started or r not in earlier}
        return [fact.findings[0] for fact in earlier]

    def skip_of(self, task: PlannedTask) -> facts.SkipRequested | None:
        skip = self.skips.get(task.id)
        return skip if skip and skip.title == task.title else None

    def follow_plan(self, old: PlanSnapshot, new: PlanSnapshot) -> None:
        """Keeps each skip and instruction with its task, and takes up `Status: skipped`."""

        def moved(fact: _ForTask) -> list[_ForTask]:
            tasks = successors(fact.tasks[0], fact.title, old, new)
            return [fact.replace(tasks=(task.id,), title=task.title) for task in tasks]

        said, self.instructions = self.instructions, []
        for fact in said:
            if not (isinstance(fact, facts.Steered) and fact.tasks):
                self.instructions.append(fact)
            else:
                self.instructions += moved(fact)
        self.skips = {now.tasks[0]: now for skip in self.skips.values() for now in moved(skip)}

        marked = (task for task in old.tasks if task.skip is not None)
        was_marked = {t.id for o in marked for t in successors(o.id, o.title, old, new)}
        for task in new.tasks:
            if task.skip is None and task.id in was_marked:
                self.skips.pop(task.id, None)
            elif task.skip is not None and task.id not in was_marked:
                skip = facts.SkipRequested(tasks=(task.id,), title=task.title, reason=task.skip)
                self.skips[task.id] = skip
        titles = {task.title for task in new.tasks} if self.removed else set()
        self.removed = [task for task in self.removed if task.title not in titles]

    def edited_after(
        self, count: tuple[int, int], named: Collection[str], scope: Collection[str]
    ) -> bool:
        """Whether a task in `scope` that a decision names was edited after it.

        `count` numbers the decision, as (ruling, 0) or (0, answer). Empty collections mean all.
        """
        return any(
            count[0] <= rulings and count[1] <= answers
            for task, (rulings, answers) in self.edits.items()
            if (not named or task in named) and (not scope or task in scope)
        )
