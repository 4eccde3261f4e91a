"""A run as `--json` prints it and the Python API returns it. Fields may be added, never removed."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import starmap
from typing import Any

from sdd.domain.facts import Carried, Deferred, Parked, Question, Ruling
from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.domain.state import State
from sdd.store.archive import finish_outcome
from sdd.store.run import Run
from sdd.views import costs, summary

_EXIT_CODES = {"complete": 0, "failed": 1}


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

    @classmethod
    def of(cls, id: str, ruling: Ruling) -> "RulingSummary":
        finding = {Parked: "parked", Carried: "carried"}.get(type(ruling))
        texts = ruling.what, ruling.why, ruling.cost_if_wrong, ruling.about
        return cls(id, list(ruling.tasks), *texts, finding)


@dataclass(frozen=True)
class FindingSummary:
    id: str
    severity: str
    text: str
    location: str
    short_id: str
    proved_by: str = field(default="", kw_only=True)

    @classmethod
    def of(cls, finding: Finding, state: State) -> "FindingSummary":
        short_id = state.findings.short_ids[finding.id]
        repro = finding.repro if finding.confirmed else ""
        texts = finding.id, finding.severity, finding.text, finding.location, short_id
        return cls(*texts, proved_by=repro)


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
class RunResult:
    """docs/reference.md describes the fields."""

    name: str
    workflow: str
    source: str
    state: str
    taken: str | None
    branch: str | None
    base: Commit
    head: Commit
    workspace: str
    cost_usd: float
    unpriced_models: list[str]
    paused_because: str | None
    questions: list[QuestionSummary]
    rulings: list[RulingSummary]
    overruled: dict[str, str]
    deferred: list[FindingSummary]
    parked: list[FindingSummary]
    open: list[FindingSummary]
    never_passed: list[str]
    submodule_commits: dict[str, str]
    tasks: list[TaskSummary]
    roles: dict[str, costs.Total]
    verdict: str | None
    attempts: list[AttemptSummary]
    files: list[str]
    plan: str | None
    evidence: list[str] = field(default_factory=list)
    concerns: list[str] = field(default_factory=list)
    check_by_hand: list[str] = field(default_factory=list)
    estimated_models: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        """0 accepted, 1 not accepted, 3 not finished."""
        return _EXIT_CODES.get(self.state, 3)


@dataclass(frozen=True)
class RunList:
    runs: list[RunResult]

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "RunList":
        return cls(list(map(result_of, runs)))


def result_of(run: Run) -> RunResult:
    state, started, finished = run.state, run.state.started, run.state.finished
    per_task = costs.by_task(state)
    loops = [judged.loop for judged in summary.attempts(state)]
    return RunResult(
        name=run.paths.name,
        workflow=started.workflow,
        source=started.source,
        state=summary.run_state(run),
        taken=end.how if (end := finish_outcome(run)) else None,
        branch=None if summary.branch_is_gone(run) else started.branch,
        base=started.base,
        head=state.tip,
        workspace=str(run.paths.workspace),
        cost_usd=round(state.usage.cost_usd, 6),
        unpriced_models=sorted(state.usage.unpriced),
        estimated_models=sorted(state.usage.estimated),
        paused_because=state.stopped,
        questions=list(map(QuestionSummary.of, state.open_questions())),
        rulings=list(starmap(RulingSummary.of, state.rulings_in_force().items())),
        overruled=dict(state.user.overruled),
        deferred=_set_aside(state, Deferred),
        parked=_set_aside(state, Parked),
        open=[FindingSummary.of(finding, state) for finding in (finished.open if finished else ())],
        never_passed=list(state.never_passed()),
        submodule_commits=summary.submodule_commits(run),
        tasks=[
            TaskSummary(
                id=task.id,
                title=task.title,
                state=summary.task_state(state, task),
                rounds=summary.rounds_spent(state, task.id),
                **vars(per_task.get(task.id, costs.Total())),
            )
            for task in state.plan.tasks
        ],
        roles=costs.by_role(state),
        verdict=loops[-1].outcome if loops else None,
        attempts=[AttemptSummary(loop.tier, loop.score, loop.outcome) for loop in loops],
        files=list(finished.files if finished else ()),
        plan=state.draft.path if state.draft else None,
        evidence=[text for loop in loops[-1:] for text in loop.evidence],
        concerns=[text for loop in loops[-1:] for text in loop.concerns],
        check_by_hand=list(state.by_hand()),
    )


def _set_aside(state: State, kind: type[Deferred | Parked]) -> list[FindingSummary]:
    return [FindingSummary.of(f.finding, state) for f in state.listed() if isinstance(f, kind)]


def as_json(run: Run) -> dict[str, Any]:
    return asdict(result_of(run))
