"""The part of a run's summary that `--json` prints and the Python API returns.

Fields may be added, never removed.
"""

from collections import Counter
from dataclasses import dataclass

from sdd.domain.facts import Carried, Parked, Question, Ruling
from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.domain.old_tests import Edit
from sdd.domain.state import State
from sdd.domain.text import count, one_line
from sdd.domain.workflows import WORKFLOWS, WorkflowName
from sdd.views import costs
from sdd.views.draft import DraftSummary

_EXIT_CODES = {"complete": 0, "failed": 1}
_UNPROVED = {
    "failed": "failed",
    "holds": "held before too",
    "by_hand": "to check by hand",
    "pending": "not tried yet",
}
_WORDS = {"complete": "accepted", "failed": "not accepted", "held": "held back"}


def in_words(state: str) -> str:
    """The state of a run, or of a plan in a queue, as people read it."""
    return _WORDS.get(state, state)


@dataclass(frozen=True)
class QuestionSummary:
    tasks: list[str]
    text: str
    label: str

    @classmethod
    def of(cls, question: Question) -> "QuestionSummary":
        return cls(list(question.tasks), question.text, question.label)


@dataclass(frozen=True)
class RulingSummary:
    id: str
    tasks: list[str]
    what: str
    why: str
    cost_if_wrong: str
    about: str
    finding: str | None
    """`parked` or `carried`, if the ruling leaves a finding unfixed."""
    affects: list[str]

    @classmethod
    def of(cls, id: str, ruling: Ruling) -> "RulingSummary":
        finding = {Parked: "parked", Carried: "carried"}.get(type(ruling))
        texts = ruling.what, ruling.why, ruling.cost_if_wrong, ruling.about
        return cls(id, list(ruling.tasks), *texts, finding, list(ruling.affects))


@dataclass(frozen=True)
class FindingSummary:
    id: str
    severity: str
    text: str
    location: str
    short_id: str
    proved_by: str
    label: str
    """The work that it comes from, such as `Task 2`. Empty for an open finding."""

    @classmethod
    def of(cls, finding: Finding, state: State, label: str = "") -> "FindingSummary":
        short_id = state.findings.short_id(finding.id)
        repro = finding.repro if finding.confirmed else ""
        texts = finding.id, finding.severity, finding.text, finding.location
        return cls(*texts, short_id, repro, label)

    @property
    def in_full(self) -> str:
        return f"{self.text} ({self.location})" if self.location else self.text


@dataclass(frozen=True)
class RequirementSummary:
    id: str
    text: str
    state: str
    probe: str


@dataclass(kw_only=True)
class TaskSummary(costs.Total):
    id: str
    title: str
    state: str
    rounds: int


@dataclass(frozen=True)
class AttemptSummary:
    tier: str
    score: float | None
    verdict: str


@dataclass(frozen=True)
class EditedTestSummary:
    path: str
    how: str
    tests: list[str]
    check: str

    @classmethod
    def of(cls, edit: Edit) -> "EditedTestSummary":
        return cls(edit.path, edit.how, list(edit.tests), edit.check)


@dataclass(frozen=True)
class RunResult:
    """docs/reference.md describes the fields."""

    name: str
    workflow: WorkflowName
    source: str
    state: str
    taken: str | None
    branch: str | None
    base: Commit
    head: Commit
    workspace: str
    cost_usd: float
    unpriced_models: list[str]
    estimated_models: list[str]
    paused_because: str | None
    questions: list[QuestionSummary]
    rulings: list[RulingSummary]
    overruled: dict[str, str]
    deferred: list[FindingSummary]
    parked: list[FindingSummary]
    open: list[FindingSummary]
    checks: list[str]
    never_passed: list[str]
    ran_no_tests: list[str]
    flaky: list[str]
    submodule_commits: dict[str, str]
    tasks: list[TaskSummary]
    tasks_done: int
    roles: dict[str, costs.Total]
    verdict: str | None
    attempts: list[AttemptSummary]
    files: list[str]
    plan: str | None
    draft: DraftSummary | None
    evidence: list[str]
    concerns: list[str]
    check_by_hand: list[str]
    edited_tests: list[EditedTestSummary]
    old_tests_fail: list[str]
    requirements: list[RequirementSummary]
    overview: str
    before_release: list[str]
    learned: list[str]

    @property
    def exit_code(self) -> int:
        """0 accepted, 1 not accepted, 3 not finished."""
        return _EXIT_CODES.get(self.state, 3)

    @property
    def has_ended(self) -> bool:
        return self.state in _EXIT_CODES

    @property
    def progress(self) -> str:
        """Such as `2/3`. Empty for a run without tasks."""
        return f"{self.tasks_done}/{len(self.tasks)}" if self.tasks else ""

    @property
    def proved(self) -> str:
        """Such as `3 of 4 requirements proved, 1 failed`. Empty if none has been tried."""
        states = Counter(requirement.state for requirement in self.requirements)
        if states["pending"] == len(self.requirements):
            return ""
        proved = f"{states['proved']} of {count(len(self.requirements), 'requirement')} proved"
        rest = (f"{states[state]} {words}" for state, words in _UNPROVED.items() if states[state])
        return ", ".join((proved, *rest))

    @property
    def caveat(self) -> str:
        """What has to follow the verdict, wherever that is shown."""
        doubts = [_of_checks(self.never_passed, "never passed")]
        if self.state == "complete" and WORKFLOWS[self.workflow].runs_checks:
            doubts += [
                _of_checks(self.ran_no_tests, "ran no test") if self.checks else "no check ran"
            ]
        said = " and ".join(filter(None, doubts))
        return said and f"{', but' if self.state == 'complete' else ';'} {said}"

    @property
    def cost(self) -> str:
        return costs.cell(self.cost_usd, bool(self.estimated_models), bool(self.unpriced_models))


def _of_checks(checks: list[str], what: str) -> str:
    if len(checks) > 1:
        return f"{len(checks)} checks {what}"
    return f"`{one_line(checks[0], 60)}` {what}" if checks else ""
