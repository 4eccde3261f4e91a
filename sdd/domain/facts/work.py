"""Facts about one work item: its rounds, findings, rulings and landing."""

from sdd.domain.facts.base import Fact
from sdd.domain.findings import CheckRun, Finding
from sdd.domain.frozen import BlobId, Commit
from sdd.domain.ledger import DETAIL, field, span
from sdd.domain.loop_state import LoopState
from sdd.domain.results import RedStep
from sdd.domain.text import command_line


class Skipped(Fact):
    why: str = "ticked in the plan"

    def lines(self) -> list[str]:
        return [f"Task {task}: skipped ({self.why})" for task in self.tasks]


REDO = "--redo"
"""The `why` of a task that the user asked to have done again. It is stored, so never reword it."""


class Reopened(Fact):
    why: str

    def lines(self) -> list[str]:
        return [f"Task {task}: reopened ({self.why})" for task in self.tasks]


class Abandoned(Reopened):
    """Work that had started will not land, because the user skipped a task of it."""

    def lines(self) -> list[str]:
        return [f"Task {task}: unfinished work dropped ({self.why})" for task in self.tasks]


class WorkStarted(Fact):
    """Work on a task, a batch, a merge, a request or the final review begins."""

    work_item: str
    base: Commit
    start: LoopState
    carried: tuple[Finding, ...] = ()
    merging: Commit | None = None
    clash: str = ""
    follows: str = ""
    """The earlier final review, when this one reads only what came after it."""
    line: str

    def lines(self) -> list[str]:
        return [self.line]


class StartedEarly(Fact):
    """A task's implementer begins on the commit of the task before it, which is under review.

    The task is not under way yet. Its work counts only if that commit lands.
    """

    work_item: str
    after: str
    """The earlier task's work item."""
    base: Commit
    brief: BlobId

    def lines(self) -> list[str]:
        return [
            f"Task {self.tasks[0]}: implementer starts early, on {self.base[:7]}, "
            "while that is checked and reviewed"
        ]


class RoundJudged(Fact):
    """One pass of the loop is over."""

    work_item: str
    label: str
    loop: LoopState
    since: Commit | None
    """A judge saw `since`..`loop.head`; None when none was asked."""
    raised: tuple[Finding, ...] = ()
    addressed: tuple[str, ...] = ()
    proved_fixed: tuple[Finding, ...] = ()
    """Those of the addressed findings whose reproduction has gone from failing to passing."""
    line: str

    def lines(self) -> list[str]:
        summary = [f"{self.label}: {self.loop.summary}"] if self.loop.summary else []
        checks = ", ".join(f"`{run.command}` {run.outcome}" for run in self.loop.checks)
        checked = [f"{DETAIL}checks on {self.loop.head[:7]}: {checks}"] if checks else []
        evidence = (f"{self.label}: evidence: {text}" for text in self.loop.evidence)
        return [self.line, *checked, *summary, *evidence]


_MEANINGS = {
    "confirmed": "is confirmed",
    "unconfirmed": "is not confirmed",
    "still fails": "is not fixed",
    "passes": "no longer shows",
    "returned": "was fixed, and is back",
    "corrected": "has its reproduction corrected by a later judge",
    "correction unconfirmed": "is not confirmed by a later judge's corrected reproduction",
}


class ReproRun(Fact):
    """The controller ran a finding's reproduction."""

    label: str
    finding: str
    about: str
    commit: Commit
    run: CheckRun
    meaning: str
    proved: Finding | None = None
    """The finding, if this run confirmed it or corrected its command."""

    def lines(self) -> list[str]:
        command, code = command_line(self.run.command, 400), self.run.code
        outcome = "could not run" if code in CheckRun.COULD_NOT_RUN else self.run.outcome
        return [f"{DETAIL}its reproduction `{command}` {outcome} on {self.commit[:7]}"]

    def headline(self, name: str) -> str:
        return f"{self.label}: {name} {_MEANINGS[self.meaning]}: {self.about}"


def ruling_id(number: int) -> str:
    return f"R{number}"


class Ruling(Fact):
    what: str
    why: str
    cost_if_wrong: str
    about: str = ""
    """The question or finding that it settles."""
    affects: tuple[str, ...] = ()
    red_step: RedStep | None = None
    question: str = ""
    """`about` in full, where that is cut short."""
    topic: str = ""
    action: str = ""
    """With `topic`, the arbiter's kind of question and what it chose."""
    imported: str = ""
    """The line as an agent wrote it, when the ruling comes from its ledger."""
    setting: str = ""
    """If it chose a setting, the option with which the user changes that."""
    to_fix: Finding | None = None
    """The finding, if it is confirmed and this orders its fix."""

    @property
    def proved(self) -> Finding | None:
        """The finding that it rules on, if a reproduction confirmed it."""
        found = self.finding if isinstance(self, Parked | Carried) else self.to_fix
        return found if found and found.confirmed else None

    @property
    def reconsiders(self) -> bool:
        """It says whether the user's words accept a proved defect, and replaces earlier rulings."""
        return self.topic == "maybe-wanted"

    @property
    def named(self) -> tuple[str, ...]:
        """The tasks that it applies to; none means all."""
        return self.tasks + self.affects

    @property
    def text(self) -> str:
        return f"{field(self.what)} — {field(self.why)} — {field(self.cost_if_wrong)}"

    def lines(self) -> list[str]:
        return [self.imported or f"Ruling: {self.text}"]


class Parked(Ruling):
    label: str
    finding: Finding
    taken_as_is: bool = False
    """The run has been accepted with it, under a rule that allowed that."""

    @property
    def has_users_word(self) -> bool:
        """Whether the arbiter went by the user's plan or their later words."""
        return self.reconsiders or self.finding.plan_mandated or self.taken_as_is

    def lines(self) -> list[str]:
        ruling = f"Ruling: {field(self.why)} — {field(self.cost_if_wrong)}"
        return [self.imported or f"{self.label}: parked — {field(self.finding.in_full)} — {ruling}"]


class Carried(Ruling):
    """A valid finding that later work depends on, so the next dispatch must fix it."""

    label: str
    finding: Finding

    def lines(self) -> list[str]:
        return [f"{self.label}: carried forward — {field(self.finding.in_full)}", *super().lines()]


class Deferred(Fact):
    label: str
    finding: Finding

    def lines(self) -> list[str]:
        return [f"{self.label}: {self.finding.severity} (deferred): {self.finding.in_full}"]


class Question(Fact):
    id: str
    label: str
    text: str

    def lines(self) -> list[str]:
        return [f"Question ({self.label}): {self.text}"]


class Landed(Fact):
    """The run branch is to move to `tip`. Recorded first, so a crash cannot lose the move."""

    work_item: str
    tip: Commit
    checks: tuple[CheckRun, ...]
    line: str = ""

    def lines(self) -> list[str]:
        return [self.line] if self.line else []


class Completed(Fact):
    work_item: str
    base: Commit
    head: Commit
    parked: int = 0
    decisions: tuple[str, ...] = ()
    checkpoint: bool = False
    checks_only: bool = False
    """It had no review of its own, so the final review is its first."""

    def lines(self) -> list[str]:
        parked = f"{self.parked} parked" if self.parked else ""
        only = "checks only" if self.checks_only else ""
        review = ", ".join(filter(None, (only, parked))) or "review clean"
        return [
            f"Task {id}: complete ({span(self.base, self.head)}, {review})" for id in self.tasks
        ]
