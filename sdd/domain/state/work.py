"""A run's work items: which have begun, how far each has come, and which have landed."""

from dataclasses import dataclass, field

from sdd.domain import facts
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.state.user import UserInput


@dataclass
class WorkItems:
    _user: UserInput
    opened: dict[str, facts.WorkStarted] = field(default_factory=dict)
    passes: dict[str, list[facts.RoundJudged]] = field(default_factory=dict)
    landed: dict[str, facts.Landed] = field(default_factory=dict)
    started_early: dict[str, facts.StartedEarly] = field(default_factory=dict)
    outdated_early: set[str] = field(default_factory=set)
    """Work items whose early implementer missed something that the user said before their turn."""
    underway: dict[str, facts.WorkStarted] = field(default_factory=dict)
    """Keyed by task id."""

    final: facts.WorkStarted | None = None
    """The work item that the verdict is on. None once other work has started."""
    final_is_outdated: bool = False
    """The user has steered the run since its final review began."""
    final_reviews: int = 0
    """The number of final reviews that later work made obsolete."""
    last_verdict: str = ""
    """The last final review to finish, if nothing since then calls for reading it all again."""
    _rules: tuple[object, ...] = ()
    """The parts of the plan that apply to every task. Empty if the run has no plan."""
    _acceptance: set[str] = field(default_factory=set)

    def apply(self, fact: facts.Fact) -> None:
        if self.ends_final(fact):
            self.final, self.final_is_outdated = None, False
            self.final_reviews += 1
        for key, early in self.started_early.items():
            if key not in self.opened and _redirects(fact, early.tasks):
                self.outdated_early.add(key)
        match fact:
            case facts.WorkStarted():
                self.opened[fact.work_item] = fact
                for task in fact.tasks:
                    self.underway.setdefault(task, fact)
                if not (fact.tasks or fact.work_item in self._user.requests):
                    self.final = fact
            case facts.StartedEarly():
                self.started_early[fact.work_item] = fact
                self.outdated_early.discard(fact.work_item)
            case facts.RoundJudged():
                self.passes.setdefault(fact.work_item, []).append(fact)
            case facts.Landed():
                self.landed[fact.work_item] = fact
                request = self._user.requests.get(fact.work_item)
                if request and request.base:  # the target's commits would count as new
                    self.last_verdict = ""
            case facts.Completed() | facts.Reopened() | facts.Imported(means="complete"):
                for task in fact.tasks:
                    self.underway.pop(task, None)
            case facts.PlanRead():
                self._acceptance = fact.plan.acceptance
                rules = fact.plan.constraints, fact.plan.rules, fact.plan.background
                if fact.edited or fact.removed or rules != self._rules:
                    self._rules, self.last_verdict = rules, ""
            case facts.Steered():
                self.final_is_outdated = bool(self.final and self._rules)
                self.last_verdict = ""
            case facts.Finished():
                self.last_verdict = self.final.work_item if self.final else ""

    def ends_final(self, fact: facts.Fact) -> bool:
        """Whether this fact makes the current final review obsolete."""
        if not self.final:
            return False
        match fact:
            case facts.WorkStarted() | facts.Landed():
                return bool(fact.tasks) or fact.work_item in self._user.requests
            case facts.PlanRead() if fact.plan.acceptance != self._acceptance:
                return True
            case facts.PlanRead() if fact.removed:
                # Which of its findings are about those tasks is for a new final review to say.
                key = self.final.work_item
                return key not in self.landed or bool(self.loop_of(key).open)
        return isinstance(fact, facts.FinalReviewOutdated)

    def loop_of(self, work_item: str) -> LoopState:
        passes = self.passes.get(work_item)
        return passes[-1].loop if passes else self.opened[work_item].start

    def open_requests(self) -> list[str]:
        return [work_item for work_item in self._user.requests if work_item not in self.landed]

    def is_current(self, work_item: str) -> bool:
        """Whether the work item is the one that a resumed run would go on with."""
        tasks = self.opened[work_item].tasks if work_item in self.opened else ()
        current = (self.final, *map(self.underway.get, tasks))
        return work_item in (*(o.work_item for o in current if o), *self.open_requests())

    def is_abandoned(self, work_item: str) -> bool:
        """Whether it began, and will never land."""
        root = Key(work_item).root
        return root in self.opened and root not in self.landed and not self.is_current(root)


def _redirects(fact: facts.Fact, tasks: tuple[str, ...]) -> bool:
    """Whether the user, by this fact, may want these tasks done differently."""
    if isinstance(fact, facts.Steered | facts.Reopened):
        return not fact.tasks or any(task in tasks for task in fact.tasks)
    return isinstance(fact, facts.Requested) and bool(fact.overruled)
