"""Findings, and the evidence that the controller gathers itself."""

from typing import ClassVar, Literal

from sdd.domain.frozen import BlobId, Commit, Frozen
from sdd.domain.text import one_line, without_escapes


class Image(Frozen):
    name: str
    blob: BlobId
    """The file's bytes in base64, since blobs hold text."""


class CheckRun(Frozen):
    COULD_NOT_RUN: ClassVar = (126, 127)
    """The shell's exit codes for a program that is missing or may not be run."""

    command: str
    code: int | None
    """The exit code, or None on a timeout."""
    output: BlobId
    signature: str = ""
    """Of a check's failure. It is the same for two runs that fail in the same way."""
    ran_no_tests: bool = False
    shows_tests: bool = False
    """Its output is a test runner's."""
    first_try: BlobId | None = None
    """The output of a failure on the same files, after which the check passed alone."""
    collided: bool = False
    """Another check was running during that failure."""
    images: tuple[Image, ...] = ()
    """What a reproduction saved in `$SDD_EVIDENCE`, such as screenshots."""

    @property
    def passed(self) -> bool:
        return self.code == 0

    @property
    def is_flaky(self) -> bool:
        return bool(self.first_try) and not self.collided

    @property
    def outcome(self) -> str:
        if self.code is None:
            return "timed out"
        if not self.passed:
            return f"failed with exit code {self.code}"
        if self.collided:
            return "passed alone, having failed beside another check; it takes turns from now on"
        if self.first_try:
            return "passed on a second try, so it is flaky"
        return "passed, but ran no test" if self.ran_no_tests else "passed"


class Confirmation(Frozen):
    """The controller saw a finding's reproduction fail on `commit`."""

    commit: Commit
    base: Commit
    """What the command finds in `$SDD_BASE`."""
    latest: CheckRun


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
    """The user asked to have it fixed, so no arbiter may park it unless they take that back."""
    repro: str = ""
    confirmed: Confirmation | None = None
    reopens: str = ""
    """The id of an earlier finding whose reproduction fails at the end of the run."""
    requirement: str = ""
    """The id of the requirement whose probe is its reproduction."""
    correction: str = ""
    """A judge's better probe, which passes. It replaces `repro` only if the arbiter agrees."""

    @property
    def original_id(self) -> str:
        """The id under which the defect was first raised."""
        return self.reopens or self.id

    @property
    def still_fails(self) -> bool:
        return self.confirmed is not None and not self.confirmed.latest.passed

    @property
    def origin(self) -> str:
        """The work item that raised it, or `user`, `pr` or `imported`."""
        return self.id.partition(":")[0]

    @property
    def in_full(self) -> str:
        return f"{self.text} ({self.location})" if self.location else self.text

    @property
    def in_short(self) -> str:
        return one_line(without_escapes(self.in_full), 240)


def failing(runs: tuple[CheckRun, ...]) -> tuple[str, ...]:
    return tuple(run.command for run in runs if not run.passed)
