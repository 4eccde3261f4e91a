"""Findings, and the evidence that the controller gathers itself."""

from typing import Literal

from sdd.domain.frozen import BlobId, Frozen
from sdd.domain.text import one_line


class Finding(Frozen):
    id: str
    severity: str
    text: str
    location: str = ""
    plan_mandated: bool = False
    source: Literal["judge", "check", "commit"] = "judge"
    """A `check` finding is closed only by a passing run, a `commit` finding only by a commit."""
    check: str | None = None
    required: bool = False
    """The user asked to have it fixed, so no arbiter may park it."""

    @property
    def origin(self) -> str:
        """The work item that raised it, or `user`, `pr` or `imported`."""
        return self.id.partition(":")[0]

    @property
    def in_full(self) -> str:
        return f"{self.text} ({self.location})" if self.location else self.text

    @property
    def in_short(self) -> str:
        return one_line(self.in_full, 240)


class CheckRun(Frozen):
    command: str
    code: int | None
    """The exit code, or None on a timeout."""
    output: BlobId

    @property
    def passed(self) -> bool:
        return self.code == 0

    @property
    def outcome(self) -> str:
        if self.code is None:
            return "timed out"
        return "passed" if self.passed else f"failed with exit code {self.code}"


def failing(runs: tuple[CheckRun, ...]) -> tuple[str, ...]:
    return tuple(run.command for run in runs if not run.passed)


class Proof(Frozen):
    """Evidence of whether a change's tests would fail without the change."""

    runs: tuple[CheckRun, ...] = ()
    """Check results on the commit before the change, with only its test files applied."""
    deleted: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if red := failing(self.runs):
            remarks.append(f"without the change, its tests fail `{red[0]}`")
        elif self.runs:
            remarks.append("the changed tests also pass without the change")
        if self.deleted:
            remarks.append(f"tests deleted: {', '.join(self.deleted)}")
        if self.skipped:
            remarks.append(f"tests newly skipped: {', '.join(self.skipped)}")
        return remarks
