"""A run's requirements, each with its probe and what that last did."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sdd.domain import facts
from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.requirements import Requirement


@dataclass
class Requirements:
    basis: str = ""
    listings: int = 0
    ever_listed: int = 0
    """How many ids have been given out. One that was withdrawn is never used again."""
    tries: int = 0
    tried_on: Commit | None = None
    _by_id: dict[str, Requirement] = field(default_factory=dict)
    _asked: set[str] = field(default_factory=set)

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.RequirementsListed():
                self.basis = fact.basis
                self.listings += 1
                self.ever_listed += len(fact.added)
                self._by_id.update({added.id: added for added in fact.added})
                for withdrawn in fact.withdrawn:
                    del self._by_id[withdrawn.id]
            case facts.ProbesGiven():
                self._asked.update(fact.asked)
                for probe in fact.probes:
                    if (known := self._by_id.get(probe.id)) and not known.probe:
                        given = {"probe": probe.command.strip(), "by_hand": probe.by_hand.strip()}
                        self._by_id[probe.id] = known.replace(**given)
            case facts.Probed():
                self.tries += 1
                self.tried_on = fact.commit
                self._by_id.update({tried.id: tried for tried in fact.requirements})
            case facts.ReproRun(meaning="corrected", proved=Finding() as proved):
                self._correct(proved.requirement, proved.repro)
            case facts.Parked(finding=finding) if finding.correction:
                self._correct(finding.requirement, finding.correction)
            case facts.Landed() if fact.tip != self.tried_on:
                self.tried_on = None
                self._by_id = {id: known.untried() for id, known in self._by_id.items()}

    def _correct(self, id: str, command: str) -> None:
        if known := self._by_id.get(id):
            self._by_id[id] = known.untried().replace(probe=command)

    def table(self) -> tuple[Requirement, ...]:
        return tuple(self._by_id.values())

    def untested(self) -> tuple[Requirement, ...]:
        """Those that no tester has been asked about."""
        return tuple(known for known in self.table() if known.id not in self._asked)

    def touching(self, tasks: Iterable[PlannedTask]) -> tuple[Requirement, ...]:
        """One that no task owns touches all of them."""
        own = {task.fingerprint for task in tasks}
        return tuple(r for r in self.table() if not r.owners or own.intersection(r.owners))
