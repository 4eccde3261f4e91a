"""What a plan or ticket promises, and the command that tries each promise on the program."""

from typing import Literal, TypeAlias

from sdd.domain.findings import CheckRun, Finding
from sdd.domain.frozen import Frozen

RequirementState: TypeAlias = Literal["proved", "holds", "failed", "by_hand", "pending"]


class Requirement(Frozen):
    id: str
    text: str
    owners: tuple[str, ...] = ()
    """The fingerprints of the tasks that it touches, which outlast a renumbering."""
    probe: str = ""
    by_hand: str = ""
    """How a person can check it."""
    run: CheckRun | None = None
    """The probe on the result."""
    on_base: CheckRun | None = None
    is_tried: bool = False
    """The controller has run its probe on the result, or found that it has none."""

    @property
    def state(self) -> RequirementState:
        if not self.is_tried:
            return "pending"
        if not self.run or self.run.code in CheckRun.COULD_NOT_RUN:
            return "by_hand"
        if not self.run.passed:
            return "failed"
        return "holds" if self.on_base and self.on_base.passed else "proved"

    def as_finding(self, id: str) -> Finding:
        text = f"Requirement {self.id} is not met: {self.text}"
        return Finding(
            id=id, severity="important", text=text, repro=self.probe, requirement=self.id
        )

    def untried(self) -> "Requirement":
        return self.replace(run=None, on_base=None, is_tried=False)
