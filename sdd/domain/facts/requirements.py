"""Facts about requirements: their list, their probes, and what the probes did."""

from collections.abc import Iterator

from sdd.domain.facts.base import Fact
from sdd.domain.frozen import Commit
from sdd.domain.ledger import DETAIL
from sdd.domain.requirements import Requirement
from sdd.domain.results import Probe
from sdd.domain.text import command_line, one_line


class RequirementsListed(Fact):
    """The list changes. Those that it does not name stay as they are."""

    added: tuple[Requirement, ...] = ()
    withdrawn: tuple[Requirement, ...] = ()
    basis: str = ""
    """A digest of the plan and the user's words, for which the list is true."""

    def lines(self) -> list[str]:
        return [
            *(
                f"Requirement {r.id}: withdrawn, as the user changed the work"
                for r in self.withdrawn
            ),
            *(f"Requirement {r.id}: {one_line(r.text)}" for r in self.added),
        ]


class ProbesGiven(Fact):
    asked: tuple[str, ...]
    probes: tuple[Probe, ...]


class Probed(Fact):
    """The controller ran every probe on `commit`, and those that passed on `base` too."""

    commit: Commit
    base: Commit
    requirements: tuple[Requirement, ...]

    def lines(self) -> list[str]:
        return [line for requirement in self.requirements for line in self._lines_of(requirement)]

    def _lines_of(self, tried: Requirement) -> Iterator[str]:
        state = tried.state.replace("_", " ")
        yield f"Requirement {tried.id}: {state} ({one_line(tried.text, 240)})"
        if run := tried.run:
            before = f", and {tried.on_base.outcome} on {self.base[:7]}" if tried.on_base else ""
            command = command_line(run.command, 400)
            yield f"{DETAIL}its probe `{command}` {run.outcome} on {self.commit[:7]}{before}"
