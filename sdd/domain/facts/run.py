"""Facts about a run as a whole: its start, plan, checks and ending."""

from typing import Literal

from sdd.domain.facts.base import Fact
from sdd.domain.findings import CheckRun, Finding
from sdd.domain.frozen import BlobId, Commit, Frozen, digest
from sdd.domain.ledger import table_row
from sdd.domain.plan_snapshot import Document, PlanSnapshot
from sdd.domain.results import PreflightResult, TriageResult
from sdd.domain.services import Service
from sdd.domain.text import count, one_line
from sdd.domain.tiers import Tier
from sdd.domain.workflows import WORKFLOWS, Workflow, WorkflowName


class Started(Fact):
    workflow: WorkflowName
    source: str
    """The plan's or ticket's path in the repository, or the start of the task's text."""
    base: Commit
    branch: str | None = None
    """Where the work goes; None when it is left uncommitted, or on a detached HEAD."""
    in_place: bool = False
    """`branch` is the user's own, and may be checked out."""
    snapshot: Commit | None = None
    """The checkout at the start. Unlike `base`, it has any rejected work on the same task."""
    inputs: tuple[str, ...] = ()
    """The paths of the plan, its spec or the ticket. They are about the work, and no part of it."""
    user_branch: str | None = None
    brief: Document | None = None
    earlier_changes: str = ""
    imports: BlobId | None = None
    """A ledger that an agent wrote for this plan, to be imported."""
    queued: bool = False
    """The run waits for its turn in a queue, and gets its real base then."""

    @property
    def kind(self) -> Workflow:
        return WORKFLOWS[self.workflow]

    @property
    def reaches_checkout(self) -> bool:
        return self.in_place or self.kind.starts_from_checkout

    @property
    def commits(self) -> bool:
        """Whether the run's work is commits, and not edits in the checkout or only a verdict."""
        return self.kind.has_tasks or self.branch is not None

    def lines(self) -> list[str]:
        kind = "plan" if self.kind.has_tasks else f"sdd {self.workflow}"
        return [f"# SDD ledger — {kind}: {self.source}"]


class TurnTaken(Fact):
    """A queued run begins."""

    base: Commit
    user_branch: str | None

    def lines(self) -> list[str]:
        return [f"Queue: starts from {self.base[:7]}"]


class FixesAsked(Fact):
    """A review goes on to fix what it found."""

    branch: str

    def lines(self) -> list[str]:
        return [f"Fixes: go on {self.branch}"]


class RemovedTask(Frozen):
    id: str
    title: str
    built: bool = False


def version_of(document: Document) -> str:
    return f"the SHA-256 of its text begins {document.blob[5:12]}"


class PlanRead(Fact):
    plan: PlanSnapshot
    accepted: bool = False
    """The user accepted changes to work that had started."""
    renamed: dict[str, str] = {}  # noqa: RUF012
    """The old and new ids of completed tasks that were renumbered."""
    edited: tuple[str, ...] = ()
    """Tasks whose text or constraints the user changed, by their new ids."""
    removed: tuple[RemovedTask, ...] = ()

    def lines(self) -> list[str]:
        moves = "".join(f"; task {old} is now {new}" for old, new in self.renamed.items())
        note = f"; changes accepted{moves}" if self.accepted else ""
        size = count(len(self.plan.tasks), "task")
        gone = (f"User: removes task {task.id} ({task.title})" for task in self.removed)
        edited = [f"User: edits task {', '.join(self.edited)} in the plan"] if self.edited else []
        files = ", ".join(filter(None, (document.source for document in self.plan.background)))
        sources = [f"Plan: its sources, which agents read: {files}"] if files else []
        return [f"Plan: {size} ({version_of(self.plan.text)}{note})", *sources, *edited, *gone]


AS_WRITTEN = "go on as the plan is written"


class PreflightDone(Fact):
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


class ChecksChosen(Fact):
    checks: tuple[str, ...]
    setup: tuple[str, ...]
    proposed: tuple[str, ...] = ()
    """The commands that pre-flight chose."""

    def lines(self) -> list[str]:
        named = {"Checks": self.checks, "Setup": self.setup}
        why = " (a setting that pre-flight proposed, as none was declared)"
        return [
            f"{name}: `{'`, `'.join(commands)}`{why if commands[0] in self.proposed else ''}"
            for name, commands in named.items()
            if commands
        ]


class ServicesChosen(Fact):
    services: tuple[Service, ...]

    def lines(self) -> list[str]:
        why = "a setting that pre-flight proposed, as none was declared"
        return [f"Service {s.name}: `{s.command}` ({why})" for s in self.services]


class Configured(Fact):
    """The settings that the ledger shows, and that a verdict depends on."""

    checks: tuple[str, ...] = ()
    budget: float | None = None
    max_tier: Tier = "opus"
    model: str | None = None
    effort: str | None = None
    environment: str = ""
    """A digest of the settings that prepare and start the program. Empty in older records."""
    checks_by_source: dict[str, tuple[str, ...]] | None = None
    """Only in older records: what each config file and variable said."""


class Baseline(Fact):
    commit: Commit
    runs: tuple[CheckRun, ...]
    required: tuple[str, ...] = ()
    """Failing checks that are not excused: a ticket's own, and those that sdd's work broke."""
    doubted: tuple[str, ...] = ()
    """Failing checks that pass for the user. They must pass once pre-flight has chosen a setup."""
    require_green: bool = False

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
        if run.passed:
            return ""
        if self.require_green:
            return (
                "; the run will not be accepted until it passes, unless you give --no-require-green"
            )
        return "; it must pass only once some commit has made it pass"


class ChecksAdded(Fact):
    """A finished run gets more checks, and so a new verdict."""

    def lines(self) -> list[str]:
        return ["User: adds to the checks, so the verdict is given again"]


class PlanMoved(Fact):
    source: str

    def lines(self) -> list[str]:
        return [f"Plan: now at {self.source}"]


class Imported(Fact):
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

    @property
    def label(self) -> str:
        return f"Task {self.tasks[0]}" if self.tasks else "Imported"

    @property
    def finding(self) -> Finding:
        id = f"imported:{digest(self.line)[:6]}"
        return Finding(id=id, severity="minor", text=self.deferred_text)

    def lines(self) -> list[str]:
        return [self.line]


class Notice(Fact):
    label: str = "Note"
    text: str

    def lines(self) -> list[str]:
        return [f"{self.label}: {self.text}"]


class Triaged(Fact):
    result: TriageResult
    rubric_tier: Tier

    def lines(self) -> list[str]:
        said = self.result
        reasons = "; ".join(filter(None, (said.why, said.scope, said.complexity, said.risk)))
        return [f"Triage: {said.tier}, {said.persona} persona ({reasons or 'no reason given'})"]


class DocumentSaved(Fact):
    """A document is added to the workspace, replacing any with the same name."""

    document: Document


class EarlierRunsRead(DocumentSaved):
    """The document says what the repository's earlier runs left. The notes do not publish it."""


class RunPaused(Fact):
    reason: str
    requested: bool = False
    """By the user or by a checkpoint in the plan."""

    def lines(self) -> list[str]:
        return [f"Paused: {one_line(self.reason, 400)}"]


class Applied(Fact):
    """The user's checkout has the changes up to `head`, uncommitted."""

    head: Commit
    checkout: Commit
    """Its files then, which also have whatever the user changed meanwhile."""
    files: int = 0

    def lines(self) -> list[str]:
        return [f"Applied: {count(self.files, 'file')} to the checkout"] if self.files else []


class HeldUp(Fact):
    """The work could not be applied, and waits on `branch`."""

    branch: str


class Finished(Fact):
    accepted: bool
    head: Commit
    open: tuple[Finding, ...] = ()
    require_green: bool = False
    headline: str = ""
    """With `files` and `options`, the closing report of a workflow that does not commit."""
    files: tuple[str, ...] = ()
    options: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        left = (f"Open: {finding.in_full}" for finding in self.open)
        return [*left, f"Result: {'accepted' if self.accepted else 'not accepted'}"]
