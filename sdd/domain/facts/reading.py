"""The ruling on which lines of a loose plan are its tasks."""

from sdd.domain.facts.run import PlanRead
from sdd.domain.facts.work import Ruling


class Reading(Ruling):
    """It holds the plan that it gives, so that no kill can part the two."""

    read: PlanRead

    def lines(self) -> list[str]:
        return [*self.read.lines(), *super().lines()]
