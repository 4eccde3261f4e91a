"""The decisions that were made for the user, and which of them still apply."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sdd.domain import facts
from sdd.domain.state.tasks import Tasks


@dataclass
class Rulings:
    _tasks: Tasks
    all: list[facts.Ruling] = field(default_factory=list)
    _retired: set[str] = field(default_factory=set)

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.Ruling():
                if fact.reconsiders and (proved := fact.proved):
                    self._retire(lambda r: r.proved is not None and r.proved.id == proved.id)
                if isinstance(fact, facts.Reading):
                    self._retire(lambda r: isinstance(r, facts.Reading))
                self.all.append(fact)
            case facts.Overruled():
                self._retired.add(fact.ruling)
            case facts.Requested():
                sent_back = {finding.id for finding in fact.findings}
                self._retire(lambda r: isinstance(r, facts.Parked) and r.finding.id in sent_back)
            case facts.PlanFeedback():
                self._retire(lambda r: isinstance(r, facts.PlannersAnswer))
            case facts.Abandoned():
                self._retire(lambda r: _all_among(r.tasks, set(fact.tasks)))
            case facts.PlanRead() if fact.removed:
                removed = {task.id for task in fact.removed}
                self._retire(lambda r: _all_among(r.tasks or r.affects, removed))

    def _retire(self, has_ended: Callable[[facts.Ruling], bool]) -> None:
        self._retired.update(id for id, ruling in self.by_id().items() if has_ended(ruling))

    def by_id(self) -> dict[str, facts.Ruling]:
        return {facts.ruling_id(number): ruling for number, ruling in enumerate(self.all, 1)}

    def in_force(self) -> dict[str, facts.Ruling]:
        skipped = {task.id for task in self._tasks.skipped_by_user()}
        return {
            id: ruling
            for id, ruling in self.by_id().items()
            if id not in self._retired and not _all_among(ruling.named, skipped)
        }


def _all_among(tasks: tuple[str, ...], others: set[str]) -> bool:
    """A ruling that names no task is about the whole run, and outlasts any of them."""
    return bool(tasks) and others.issuperset(tasks)
