"""What a run has asked the user, and what they answered."""

from collections.abc import Collection
from dataclasses import dataclass, field

from sdd.domain import facts
from sdd.domain.state.work import WorkItems


@dataclass
class Questions:
    _work: WorkItems
    by_id: dict[str, facts.Question] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    asked: int = 0
    """Withdrawn ones count too."""

    def apply(self, fact: facts.Fact) -> None:
        if self._work.ends_final(fact):
            self._withdraw(())
        match fact:
            case facts.Question():
                self._withdraw(fact.tasks)
                self.by_id[fact.id] = fact
                self.asked += 1
            case facts.Answer() if fact.question in self.by_id:  # it may be withdrawn by now
                self.answers[fact.question] = fact.text
            case facts.PreflightDone() | facts.RoundJudged() | facts.Reopened():
                self._withdraw(fact.tasks)
            case facts.WorkStarted(tasks=(_, *_)):  # whatever held up the whole run is settled
                self._withdraw(())
            case facts.Completed() | facts.Imported(means="complete"):
                self._withdraw(fact.tasks)

    def _withdraw(self, tasks: Collection[str]) -> None:
        """Drops the open questions about these tasks or, with no tasks, about the whole run."""
        for question in self.open():
            if set(question.tasks) & set(tasks) or not (tasks or question.tasks):
                del self.by_id[question.id]

    def open(self) -> list[facts.Question]:
        return [question for id, question in self.by_id.items() if id not in self.answers]
