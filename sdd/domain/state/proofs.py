"""The defects that reproductions have proved, each under the id with which it was first raised."""

from dataclasses import dataclass, field

from sdd.domain import facts
from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.state.rulings import Rulings


@dataclass
class Proofs:
    _rulings: Rulings
    proved: dict[str, Finding] = field(default_factory=dict)
    """Every finding that a reproduction confirmed, whatever became of it."""
    stay_fixed: dict[str, tuple[str, Finding]] = field(default_factory=dict)
    """Findings whose reproduction must pass at the end, each with the work item that fixed it."""
    passed: set[tuple[Commit, str]] = field(default_factory=set)
    """Each commit, and a reproduction that passed on it."""

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.ReproRun(proved=Finding() as proved):
                self.proved[proved.original_id] = proved
            case facts.ReproRun(meaning="passes"):
                self.passed.add((fact.commit, fact.run.command))
            case facts.RoundJudged():
                for fixed in fact.proved_fixed:
                    self.stay_fixed[fixed.original_id] = fact.work_item, fixed
            # A pass that is resumed after reconsidering one has to run the same reproductions.
            case facts.Parked() if not fact.reconsiders:
                self.stay_fixed.pop(fact.finding.original_id, None)
            case facts.Carried(finding=found) if found.confirmed and fact.tasks:
                self.stay_fixed[found.id] = Key.of_finding(found.id), found
            case facts.Overruled():
                if isinstance(ruling := self._rulings.by_id()[fact.ruling], facts.Carried):
                    self.stay_fixed.pop(ruling.finding.id, None)
