"""The events of a run. The ledger prints their lines, and `State` is built by replaying them.

Tags and field names are the journal's format: add to them, with defaults, and never rename one.
"""

from typing import Literal

from sdd.domain.findings import CheckRun, Finding
from sdd.domain.frozen import BlobId, Commit, Tagged
from sdd.domain.ledger import field, span, table_row
from sdd.domain.loop_state import LoopState
from sdd.domain.plan_snapshot import Document, PlanSnapshot
from sdd.domain.results import PreflightResult, RedStep, TriageResult
from sdd.domain.roles import Role, Workflow
from sdd.domain.text import count, one_line
from sdd.domain.tiers import Tier
from sdd.domain.usage import Usage

KINDS: dict[str, type["Fact"]] = {}
"""Every kind of fact, by its tag."""


class Fact(Tagged, tag="Fact", registry=KINDS):
    tasks: tuple[str, ...] = ()
    """The tasks that it is about; none means the whole run."""

    def lines(self) -> list[str]:
        return []


class Started(Fact, tag="Started"):
    workflow: Workflow
    source: str
    """The plan's or ticket's path in the repository, or the start of the task's text."""
    base: Commit
    branch: str | None = None
    """Where the work goes; None when it is left uncommitted, or on a detached HEAD."""
    in_place: bool = False
    user_branch: str | None = None
    brief: Document | None = None
    earlier_changes: str = ""
    imports: BlobId | None = None
    """A ledger that an agent wrote for this plan, to be imported."""
    required: tuple[str, ...] = ()
    """Checks that passed before an earlier run, whose rejected work is still in the checkout."""

    def lines(self) -> list[str]:
        kind = "plan" if self.workflow == "run" else f"sdd {self.workflow}"
        return [f"# SDD ledger — {kind}: {self.source}"]


class PlanRead(Fact, tag="PlanRead"):
    outline: PlanSnapshot
    accepted: bool = False
    """The user accepted changes to work that had started."""
    renamed: dict[str, str] = {}  # noqa: RUF012
    """The old and new ids of completed tasks that were renumbered."""

    def lines(self) -> list[str]:
        moves = "".join(f"; task {old} is now {new}" for old, new in self.renamed.items())
        note = f"; changes accepted{moves}" if self.accepted else ""
        size = count(len(self.outline.cards), "task")
        return [f"Plan: {size} (text {self.outline.text.blob[5:12]}{note})"]


class PreflightDone(Fact, tag="Preflown"):
    result: PreflightResult

    def lines(self) -> list[str]:
        findings = self.result.findings
        if not findings:
            return ["Pre-flight: no conflicts found"]
        rows = (
            table_row(str(number), found.severity, found.text, found.ruling or AS_WRITTEN)
            for number, found in enumerate(findings, 1)
        )
        head = [table_row("#", "severity", "finding", "ruling"), table_row(*["---"] * 4)]
        return [f"Pre-flight: {count(len(findings), 'finding')}", *head, *rows]


AS_WRITTEN = "go on as the plan is written"


class ChecksChosen(Fact, tag="ChecksChosen"):
    checks: tuple[str, ...]
    setup: tuple[str, ...]

    def lines(self) -> list[str]:
        named = {"Checks": self.checks, "Setup": self.setup}
        return [
            f"{name}: `{'`, `'.join(commands)}`" for name, commands in named.items() if commands
        ]


class Configured(Fact, tag="Configured"):
    """The settings that a later command could drop by mistake."""

    checks: tuple[str, ...] = ()
    budget: float | None = None
    max_tier: Tier = "opus"
    model: str | None = None
    checks_by_source: dict[str, tuple[str, ...]] | None = None
    """What each config file and variable said, to tell later whether the user changed it."""


class Baseline(Fact, tag="Baseline"):
    commit: Commit
    runs: tuple[CheckRun, ...]
    required: tuple[str, ...] = ()
    """Failing checks that are not excused: a ticket's own, and those that sdd's work broke."""
    doubted: tuple[str, ...] = ()
    """Failing checks that pass for the user. They must pass once pre-flight has chosen a setup."""

    def lines(self) -> list[str]:
        return [
            f"Baseline: `{run.command}` {run.outcome} at {self.commit[:7]}{self._consequence(run)}"
            for run in self.runs
        ]

    def _consequence(self, run: CheckRun) -> str:
        if run.command in self.doubted:
            return "; it passes in your checkout, so pre-flight is asked for a setup"
        if run.command in self.required:
            return "; it must pass by the end of the run"
        return "" if run.passed else "; it gates from the first commit at which it passes"


class PlanMoved(Fact, tag="PlanMoved"):
    source: str

    def lines(self) -> list[str]:
        return [f"Plan: now at {self.source}"]


class Skipped(Fact, tag="Skipped"):
    def lines(self) -> list[str]:
        return [f"Task {task}: skipped (ticked in the plan)" for task in self.tasks]


REDO = "--redo"
"""The `why` of a task that the user asked to have done again. It is stored, so never reword it."""


class Reopened(Fact, tag="Reopened"):
    why: str

    def lines(self) -> list[str]:
        return [f"Task {task}: reopened ({self.why})" for task in self.tasks]


class Imported(Fact, tag="Imported"):
    """One line of a ledger that an agent wrote, and how sdd interprets it."""

    line: str
    means: Literal["nothing", "complete", "round", "set aside"] = "nothing"
    base: Commit | None = None
    head: Commit | None = None
    round: int = 0

    @property
    def deferred_text(self) -> str:
        """The finding in a line of the stable form `Task N: minor (deferred): ...`."""
        return self.line.partition("(deferred):")[2].strip() or self.line

    def lines(self) -> list[str]:
        return [self.line]


class WorkStarted(Fact, tag="Opened"):
    """Work on a task, a batch, a merge or the final review begins."""

    subject: str
    base: Commit
    start: LoopState
    carried: tuple[Finding, ...] = ()
    merging: Commit | None = None
    clash: str = ""
    line: str

    def lines(self) -> list[str]:
        return [self.line]


class RoundJudged(Fact, tag="Judged"):
    """One pass of the loop is over."""

    subject: str
    label: str
    standing: LoopState
    since: Commit | None
    """A judge saw `since`..`standing.head`; None when none was asked."""
    raised: tuple[Finding, ...] = ()
    addressed: tuple[str, ...] = ()
    line: str

    def lines(self) -> list[str]:
        found = (f"{self.label}: finding {f.id} ({f.severity}): {f.in_full}" for f in self.raised)
        summary = [f"{self.label}: {self.standing.summary}"] if self.standing.summary else []
        return [self.line, *summary, *found]


class CheckoutEdited(Fact, tag="CheckoutEdited"):
    """Files in the user's checkout changed after a judge passed them."""

    subject: str
    head: Commit
    files: tuple[str, ...]

    def lines(self) -> list[str]:
        names = one_line(", ".join(self.files), 300)
        return [f"Note: {names} changed after the verdict; the work is checked and judged again"]


class Ruling(Fact, tag="Ruling"):
    what: str
    why: str
    cost_if_wrong: str
    about: str = ""
    """The question or finding that it settles."""
    affects: tuple[str, ...] = ()
    red_step: RedStep | None = None
    imported: str = ""
    """The line as an agent wrote it, when the ruling comes from its ledger."""

    @property
    def text(self) -> str:
        return f"{field(self.what)} — {field(self.why)} — {field(self.cost_if_wrong)}"

    def lines(self) -> list[str]:
        return [self.imported or f"Ruling: {self.text}"]


class Parked(Ruling, tag="Parked"):
    label: str
    finding: Finding

    def lines(self) -> list[str]:
        ruling = f"Ruling: {field(self.why)} — {field(self.cost_if_wrong)}"
        return [self.imported or f"{self.label}: parked — {field(self.finding.in_full)} — {ruling}"]


class Carried(Ruling, tag="Carried"):
    """A valid finding that later work depends on, so the next dispatch must fix it."""

    label: str
    finding: Finding

    def lines(self) -> list[str]:
        return [f"{self.label}: carried forward — {field(self.finding.in_full)}", *super().lines()]


class Deferred(Fact, tag="Deferred"):
    label: str
    finding: Finding

    def lines(self) -> list[str]:
        return [f"{self.label}: minor (deferred): {self.finding.in_full}"]


class Notice(Fact, tag="Notice"):
    label: str = "Note"
    text: str

    def lines(self) -> list[str]:
        return [f"{self.label}: {self.text}"]


class Question(Fact, tag="Question"):
    id: str
    label: str
    text: str

    def lines(self) -> list[str]:
        return [f"Question ({self.label}): {self.text}"]


class Answer(Fact, tag="Answer"):
    question: str
    text: str

    def lines(self) -> list[str]:
        return [f"Answer: {self.text}"]


class Triaged(Fact, tag="Triaged"):
    result: TriageResult
    rubric_tier: Tier

    def lines(self) -> list[str]:
        said = self.result
        reasons = "; ".join(filter(None, (said.why, said.scope, said.complexity, said.risk)))
        return [f"Triage: {said.tier}, {said.persona} persona ({reasons or 'no reason given'})"]


class Feedback(Fact, tag="Feedback"):
    text: str
    head: Commit
    base: Commit | None = None
    """`head` without the task's work. It includes the user's other changes since the start."""
    earlier_changes: str = ""

    def lines(self) -> list[str]:
        return [f"Feedback: {self.text}"]


class PlanDrafted(Fact, tag="Drafted"):
    """A plan that agents wrote, and the stage that it has reached."""

    plan: Document
    stage: Literal["drafted", "saved", "approved"]
    path: str = ""
    snapshot: Commit | None = None
    """The checkout as it was when the plan was approved."""

    def lines(self) -> list[str]:
        said = {"drafted": "drafted", "saved": f"saved as {self.path}"}
        return [f"Plan: {said.get(self.stage, f'taken up (text {self.plan.blob[5:12]})')}"]


class Landed(Fact, tag="Landed"):
    """The run branch is to move to `tip`. Recorded first, so a crash cannot lose the move."""

    subject: str
    tip: Commit
    checks: tuple[CheckRun, ...]


class Completed(Fact, tag="Completed"):
    subject: str
    base: Commit
    head: Commit
    parked: int = 0
    decisions: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        review = f"{self.parked} parked" if self.parked else "review clean"
        return [
            f"Task {id}: complete ({span(self.base, self.head)}, {review})" for id in self.tasks
        ]


class RunPaused(Fact, tag="Stopped"):
    reason: str

    def lines(self) -> list[str]:
        return [f"Paused: {one_line(self.reason, 400)}"]


class Finished(Fact, tag="Finished"):
    accepted: bool
    head: Commit
    open: tuple[Finding, ...] = ()
    headline: str = ""
    """With `files` and `options`, the closing report of a workflow that does not commit."""
    files: tuple[str, ...] = ()
    options: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        left = (f"Open: {finding.in_full}" for finding in self.open)
        return [*left, f"Result: {'accepted' if self.accepted else 'not accepted'}"]


class AttemptFact(Fact, tag="Metered"):
    """The facts about one attempt at a dispatch. They have no ledger line."""

    step: str
    essence: str
    attempt: int


class AttemptStarted(AttemptFact, tag="Began"):
    role: Role
    round: int
    tier: Tier
    model: str
    backend: str
    prompt: BlobId
    documents: tuple[Document, ...] = ()


class UsageRecorded(AttemptFact, tag="Spent"):
    usage: Usage = Usage(cost_usd=0)
    turns: int = 0
    seconds: float = 0
    waited: float = 0


class AttemptEnded(AttemptFact, tag="Ended"):
    outcome: Literal["done", "failed", "waiting", "stopped"]
    detail: str = ""
    result: BlobId | None = None
    resume: str | None = None
    voided: bool = False
    """It failed because a read-only role changed files."""


class DocumentSaved(Fact, tag="Filed"):
    """A document is added to the workspace, replacing any with the same name."""

    document: Document
