"""What each role returns. The field descriptions reach the model as part of the schema."""

import re
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictBool, model_validator
from pydantic.json_schema import SkipJsonSchema

from sdd.domain.frozen import Frozen
from sdd.domain.services import NAME_PATTERN, PATH_PATTERN
from sdd.domain.tiers import Tier

Severity: TypeAlias = Literal["critical", "important", "minor"]
Status: TypeAlias = Literal["DONE", "DONE_WITH_CONCERNS", "NEEDS_CONTEXT", "BLOCKED"]
Action: TypeAlias = Literal[
    "fix", "note", "park", "carry", "answer", "escalate", "split", "rule", "stop"
]
Persona: TypeAlias = Literal[
    "general", "developer", "researcher", "architect", "tech lead", "analyst"
]


def _joined(value: object) -> object:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _listed(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [value] if value.strip() else []


Prose = Annotated[str, BeforeValidator(_joined)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Statement = Annotated[str, Field(pattern=r"\S")]
ByHand = Annotated[tuple[str, ...], Field(description="What only a person can verify, and how.")]
Repro = Annotated[str, Field(description="A shell command that fails while the defect is there.")]
# Models write task 2 as "2", "Task 2" or, copying a finding's id, "task-2".
TaskId = Annotated[str, AfterValidator(lambda id: re.sub(r"(?i)^task[- ]+", "", id.strip()))]


class Result(Frozen):
    model_config = ConfigDict(coerce_numbers_to_str=True, populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        # Runtimes with strict schemas must send every key, and send null for an optional one.
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data


class ReportedFinding(Result):
    severity: Severity
    text: Statement = Field(description="What is wrong and why it matters; lead with the point.")
    location: str = Field("", description="path:line")
    plan_mandated: bool = Field(False, description="The plan itself orders this defect.")
    repro: Repro = ""


class PlanFinding(ReportedFinding):
    plan_mandated: SkipJsonSchema[bool] = False  # true of all that pre-flight finds
    repro: SkipJsonSchema[str] = ""  # there is no code yet
    tasks: tuple[TaskId, ...] = Field((), description="Ids of the tasks that the ruling touches.")
    ruling: str = Field("", description="What the implementers are to do about it.")
    why: str = ""
    cost_if_wrong: str = ""


class TaskGuidance(Result):
    id: TaskId
    tier: Tier | None = None
    reason: str = Field("", description="One line on why this tier.")
    depends_on: tuple[TaskId, ...] | None = Field(
        None, description="Tasks whose work this one needs. Empty: none. Leave out if unsure."
    )
    fits: str = Field("", description="One line on where the task fits in the whole.")
    requirements: tuple[int, ...] = Field(
        (), description="The places in `requirements`, from 1, of those that it touches."
    )
    question: Prose = Field("", description="What is ambiguous in this task, if anything.")
    answers: Prose = Field("", description="Your answer to it, which becomes a ruling.")
    why: Prose = ""
    cost_if_wrong: Prose = ""


class RedStep(Result):
    check: str = Field(description="The check's command, exactly.")
    task: TaskId = Field(description="The task that the plan orders to leave it failing.")
    until: TaskId = Field(description="The later task that must make it pass.")


class ProposedService(Result):
    name: str = Field(pattern=NAME_PATTERN)
    command: Statement = Field(description="A shell command that listens on $PORT.")
    ready: str = Field("", pattern=PATH_PATTERN, description="A path that answers once it is up.")


class ReadTask(Result):
    title: Statement
    line: int = Field(description="The task's first line in the plan, counted from 1.")
    end_line: int = Field(description="Its last line.")
    done: bool = Field(False, description="The plan says that it is finished.")
    id: TaskId = Field("", description="What your other answers call it.")


class PreflightResult(Result):
    reading: tuple[ReadTask, ...] | None = Field(
        None, description="The plan's tasks, only if you are asked for them. Empty: it has none."
    )
    requirements: tuple[Statement, ...] = Field((), description="Each is observable behaviour.")
    findings: tuple[PlanFinding, ...] = ()
    tasks: tuple[TaskGuidance, ...] = ()
    batches: tuple[tuple[TaskId, ...], ...] = Field((), description="Each is a list of task ids.")
    checks: Texts = ()
    setup: Texts = ()
    services: tuple[ProposedService, ...] = ()
    red_steps: tuple[RedStep, ...] = ()
    stays_red: Texts = Field((), description="Failing checks that no task will make pass.")
    stop: str = Field("", description="A question for the plan's owner. Nearly always empty.")


class ImplementerResult(Result):
    status: Status
    summary: Prose = Field(description="One or two sentences; if stuck, exactly what you need.")
    report: Prose = Field("", description="The full report, in Markdown.")
    tests: Prose = Field("", description="The commands that you ran, and what they printed.")
    concerns: tuple[str, ...] = Field((), description="Doubts that your work is right.")
    observations: tuple[str, ...] = Field((), description="Remarks that need no decision.")
    decisions: tuple[str, ...] = Field(
        (), description="Names, signatures and choices that later work must know."
    )
    key_changes: tuple[str, ...] = ()
    before_release: Texts = Field((), description="What a person must do when this ships.")
    learned: Texts = Field((), description="Lasting facts about working in this repository.")
    commit_message: str = Field("", description="For what you leave uncommitted; may be empty.")


class ReviewerResult(Result):
    spec_compliant: StrictBool
    quality_approved: StrictBool
    findings: tuple[ReportedFinding, ...]
    unverified: tuple[str, ...] = Field((), description="Requirements that you could not verify.")
    check_by_hand: ByHand = ()


class Verdict(Result):
    id: str
    addressed: StrictBool
    evidence: str = ""
    repro: str = Field("", description="Only to replace a reproduction that is itself broken.")


class FixFinding(ReportedFinding):
    outside_fix: bool = Field(False, description="The fix neither caused nor touched this.")


class ReReviewerResult(Result):
    verdicts: tuple[Verdict, ...]
    findings: tuple[FixFinding, ...] = ()


class Verified(Result):
    id: str
    evidence: Prose = Field(description="What you ran or read, and what it showed.")


class FinalReviewerResult(Result):
    findings: tuple[ReportedFinding, ...]
    overview: Prose = Field("", description="What was built, in a few sentences.")
    check_by_hand: ByHand = ()
    verified: tuple[Verified, ...] = Field((), description="Listed steps that you did yourself.")


class Probe(Result):
    id: str
    command: str = Field("", description="Exits with 0 only if the program meets the requirement.")
    by_hand: str = Field("", description="If no command can tell: how a person can check it.")


class TesterResult(Result):
    probes: tuple[Probe, ...] = ()


class Decision(Result):
    id: str
    action: Action
    what: str = Field(description="The decision, as an instruction; for `stop`, the question.")
    why: str
    cost_if_wrong: str
    subtasks: tuple[str, ...] = Field((), description="For `split`: the parts, in order.")
    affects: tuple[TaskId, ...] = Field((), description="Other tasks that must know of this.")
    red_step: RedStep | None = Field(None, description="Defers a check that the plan orders red.")


class ArbiterResult(Result):
    decisions: tuple[Decision, ...]


class TriageResult(Result):
    scope: str = ""
    complexity: str = ""
    risk: str = ""
    tier: Tier
    why: Prose = ""
    tie_break: bool = Field(False, description="Two rows fitted, and you took the cheaper.")
    checkable: bool = Field(True, description="The task has a condition that can be checked.")
    persona: Persona = "general"


class Criterion(Result):
    name: str
    weight: float = Field(1, gt=0)
    description: str = Field("", description="What earns a 1, a 3 and a 5.")


class ChecklistItem(Result):
    text: str = Field(description="A question that a correct change answers with yes.")
    essential: bool = False


class Rubric(Result):
    criteria: tuple[Criterion, ...]
    checklist: tuple[ChecklistItem, ...] = ()


class Correction(Result):
    id: str
    repro: Repro


Corrections = Annotated[
    tuple[Correction, ...], Field(description="Only to replace listed commands that are broken.")
]


class Issue(Result):
    severity: Literal["low", "medium", "high", "critical"]
    text: Statement
    breaks_requirement: bool = False
    repro: Repro = ""

    @property
    def is_serious(self) -> bool:
        return self.severity in ("high", "critical") or self.breaks_requirement


class CriterionScore(Result):
    name: str
    evidence: str = ""
    score: float | None = Field(None, ge=1, le=5)


class JudgeResult(Result):
    criteria: tuple[CriterionScore, ...] = ()
    checklist_failed: tuple[int, ...] = Field((), description="Numbers of the items not met.")
    issues: tuple[Issue, ...]
    misunderstood: bool = Field(False, description="The change solves some other problem.")
    score: float = Field(ge=1, le=5, strict=True, description="The criteria's weighted mean.")
    corrections: Corrections = ()


class MarkdownResult(Result):
    markdown: Statement


class PlanResult(MarkdownResult):
    assumptions: Texts = Field((), description="What you assumed or left out, a sentence each.")
    questions: Texts = Field(
        (), description="Each is a question, and then the answer that the plan takes."
    )


class Gap(Result):
    kind: Literal["implementation_gap", "plan_gap"]
    requirement: str
    issue: Statement
    repro: Repro = ""


class VerifierResult(Result):
    passed: StrictBool = Field(alias="pass")
    summary: str
    gaps: tuple[Gap, ...]
    corrections: Corrections = ()

    @model_validator(mode="after")
    def _gaps_match_verdict(self) -> Self:
        if self.passed == bool(self.gaps):
            raise ValueError("a pass has no gaps, and a failure has at least one")
        return self


class CommandRun(Result):
    command: str
    result: str


class ReasonRepro(Result):
    reason: int = Field(description="The reason's place in `reasons`, from 1.")
    repro: Repro


class EvaluatorResult(Result):
    commands: tuple[CommandRun, ...] = Field((), description="The checks that you ran yourself.")
    verdict: Literal["pass", "revise"]
    reasons: tuple[Statement, ...] = Field(
        (), description="For `revise`, what is unmet. For `pass`, each criterion and its evidence."
    )
    repros: tuple[ReasonRepro, ...] = Field((), description="For `revise`; at most one a reason.")
    corrections: Corrections = ()
    probes: tuple[Probe, ...] = ()

    @model_validator(mode="after")
    def _revise_has_a_reason(self) -> Self:
        if self.verdict == "revise" and not self.reasons:
            raise ValueError("`revise` needs at least one reason to act on")
        return self

    @model_validator(mode="after")
    def _repros_name_reasons(self) -> Self:
        numbers = [given.reason for given in self.repros]
        if numbers and self.verdict == "pass":
            raise ValueError("a `pass` has no `repros`, since each one shows a defect")
        if len(set(numbers) & set(range(1, len(self.reasons) + 1))) < len(numbers):
            raise ValueError("each of `repros` names a different reason, by its place from 1")
        return self
