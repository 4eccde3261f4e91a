"""The steps that a flow can request, as plain data, and their results.

A stored result is reused when the step's key and its cache key both match. The cache key leaves out
wording, tiers and slots, so an upgrade or a changed setting does not repeat a paid step.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Protocol, TypeAlias, TypeVar

from pydantic import Field

from sdd.domain.briefing import Briefing, Item
from sdd.domain.facts import Requested
from sdd.domain.findings import CheckRun
from sdd.domain.frozen import Commit, Frozen, Tagged, digest
from sdd.domain.old_tests import OldTests
from sdd.domain.plan_snapshot import Document, PlannedTask, PlanSnapshot
from sdd.domain.proof import Proof
from sdd.domain.results import ReadTask, Result
from sdd.domain.roles import ROLES, Role, Topic
from sdd.domain.services import Service
from sdd.domain.tiers import Tier

Returned_co = TypeVar("Returned_co", bound=Frozen, covariant=True)
ResultT = TypeVar("ResultT", bound=Result)
KINDS: dict[str, type["AnyStep"]] = {}
"""Every kind of step, by its tag."""


class Step(Protocol[Returned_co]):
    tag: ClassVar[str]

    @property
    def returns(self) -> type[Returned_co]: ...

    def cache_key(self) -> str: ...


class CheckoutSlot(Frozen):
    """Which private repository a step uses, and how to prepare it."""

    number: int = 0
    setup: tuple[str, ...] = ()
    services: tuple[Service, ...] = ()
    """Those that pre-flight chose. They count unless the settings declare any."""
    beside_writer: bool = False
    """A writer is at work in the slot, so this step gets the slot's copy of the base."""


class Reply(Frozen):
    result: dict[str, Any]
    head: Commit
    resume: str | None = None
    report: Document | None = None
    leftover: Commit | None = None
    """A snapshot of work that could not be committed, for the reason in `rejection`."""
    rejection: str = ""
    notices: tuple[str, ...] = ()
    alarm: str = ""
    """Something that the agent did outside its checkout, which a person must look at."""
    unkept: tuple[str, ...] = ()
    """Ignored or copied paths that a writer changed and that are not in `head`."""
    told: tuple[str, ...] = ()
    """Digests of the rulings and answers that a writer's conversation has been given."""

    def read(self, kind: type[ResultT]) -> ResultT:
        return kind.model_validate(self.result)


class Dispatch(Tagged, registry=KINDS):
    returns: ClassVar[type[Reply]] = Reply

    role: Role
    tier: Tier
    model: str | None = None
    seat: int = 0
    """The agent's index, when there are several planners or researchers."""
    task: str | None = None
    round: int = 0
    topic: Topic | None = None
    slot: CheckoutSlot = CheckoutSlot()
    commit: Commit
    since: Commit | None = None
    """Asks for the review package of `since`..`commit`."""
    briefing: Briefing
    items: tuple[Item, ...] = ()

    resume: str | None = None
    base: Commit | None = None
    """A writer may rewrite its own commits, but not this commit or its ancestors."""
    leftover: Commit | None = None
    merging: Commit | None = None
    report_file: str = "report.md"
    message: str = ""
    """The commit message for anything that the writer leaves uncommitted."""

    @property
    def writes(self) -> bool:
        return ROLES[self.role].kind == "writes"

    def with_briefing(self, **briefing: Any) -> "Dispatch":
        return self.replace(briefing=self.briefing.replace(**briefing))

    def cache_key(self) -> str:
        brief = self.briefing.brief and self.briefing.brief.blob
        ids = [item.id for item in self.items]
        return digest(self.role, self.topic, self.commit, self.since, self.merging, brief, ids)


class CheckResults(Frozen):
    commit: Commit
    tree: str
    setup: tuple[str, ...]
    runs: tuple[CheckRun, ...]
    """The check results, including any setup command that failed."""
    notices: tuple[str, ...] = ()
    exact: bool = False
    """They ran alone, and no setup or build folder of an earlier commit was reused."""
    doubted: tuple[str, ...] = ()
    """Checks that failed here but pass for the user, perhaps because a `setup` is missing."""
    seconds: dict[str, float] = Field(default_factory=dict)
    """How long each check takes to pass."""


class ProveTests(Tagged, registry=KINDS):
    returns: ClassVar[type[Proof]] = Proof

    base: Commit
    head: Commit
    commands: tuple[str, ...]
    slot: CheckoutSlot = CheckoutSlot()
    task: str | None = None
    failed_before: tuple[str, ...] = ()
    """Checks that pass only since this work. One counts if it names a test that the work adds."""

    def cache_key(self) -> str:
        return digest(self.base, self.head, self.commands)


class RunOldTests(Tagged, registry=KINDS):
    """Names the tests and check scripts that a change edits, and runs the old ones on `head`."""

    returns: ClassVar[type[OldTests]] = OldTests

    base: Commit
    head: Commit
    commands: tuple[str, ...]
    passing: tuple[str, ...]
    """Those that pass on `head`. Another would fail anyway."""
    running_tests: tuple[str, ...] = ()
    """Those that are enough if test files have only been added to."""
    slot: CheckoutSlot = CheckoutSlot()
    task: str | None = None

    def cache_key(self) -> str:
        return digest(self.base, self.head, self.commands, self.passing)


class RunChecks(Tagged, registry=KINDS):
    returns: ClassVar[type[CheckResults]] = CheckResults

    commit: Commit
    commands: tuple[str, ...]
    slot: CheckoutSlot = CheckoutSlot()
    task: str | None = None
    needs_setup: bool = False
    """Refuse to go on if setup fails: the user declared it, and nothing is spent yet."""
    exact: bool = False
    """Reuse no setup and no build folder, as a fresh clone would have none."""
    baseline: Literal["", "provisional", "final"] = ""
    """Refuse to go on if a check fails that passes for the user."""
    users_pass: tuple[str, ...] = ()
    """Checks that are known to pass for the user, who may be on another machine."""
    may_fail: tuple[str, ...] = ()
    """Nobody is paid to fix these, so a failure is not tried again."""
    for_evidence: bool = False
    """The commit is made up, of one change's tests and another's code."""
    upcoming_old_tests: tuple[RunOldTests, ...] = ()
    upcoming_proof: ProveTests | None = None
    """Steps that follow if the checks pass. Their commands may run ahead, side by side."""

    def cache_key(self) -> str:
        return digest(self.commit, self.commands)


class Reproduced(Frozen):
    commit: Commit
    run: CheckRun


class Reproduce(Tagged, registry=KINDS):
    """Runs a finding's reproduction on a clean copy of `commit`, with `base` in `$SDD_BASE`."""

    returns: ClassVar[type[Reproduced]] = Reproduced

    command: str
    commit: Commit
    base: Commit
    tests_of: Commit | None = None
    """A later commit, whose changed tests are put on the copy first."""
    slot: CheckoutSlot = CheckoutSlot()
    task: str | None = None

    def cache_key(self) -> str:
        return digest(self.command, self.commit, self.base, self.tests_of)


class ApplyReading(Tagged, registry=KINDS):
    """Reads a plan again, with these line ranges as its tasks."""

    returns: ClassVar[type[PlanSnapshot]] = PlanSnapshot

    plan: PlanSnapshot
    reading: tuple[ReadTask, ...]

    def cache_key(self) -> str:
        return digest(self.plan.text.blob, [task.model_dump() for task in self.reading])


class WriteBrief(Tagged, registry=KINDS):
    returns: ClassVar[type[Document]] = Document

    plan: Document
    tasks: tuple[PlannedTask, ...]
    constraints: str
    rules: str = ""
    """Context, like the text of a phase: it is not in the cache key."""
    linked: dict[str, Document] = {}  # noqa: RUF012
    """The files that tasks link to, by the link."""
    is_reading: bool = False
    """A task's context may then hold work that the reading left out."""

    @classmethod
    def of(cls, plan: PlanSnapshot, tasks: Sequence[PlannedTask]) -> "WriteBrief":
        return cls(
            plan=plan.text,
            tasks=tuple(tasks),
            constraints=plan.constraints,
            rules=plan.rules,
            linked={
                task.link: plan.linked[task.link] for task in tasks if task.link in plan.linked
            },
            is_reading=plan.is_reading,
        )

    def cache_key(self) -> str:
        return digest([task.fingerprint for task in self.tasks], self.constraints.split())


class WriteRequestBrief(Tagged, registry=KINDS):
    returns: ClassVar[type[Document]] = Document

    file: str
    request: Requested
    constraints: str

    def cache_key(self) -> str:
        return digest(self.file)


class SaveDocument(Tagged, registry=KINDS):
    """Stores a text as a document."""

    returns: ClassVar[type[Document]] = Document

    file: str
    text: str

    def cache_key(self) -> str:
        return digest(self.file, self.text)


class MergeResult(Frozen):
    commit: Commit | None
    """None when the merge needs an implementer, for the reason in `trouble`."""
    trouble: str = ""


class Merge(Tagged, registry=KINDS):
    """Creates a merge commit of `tip` and `head` without moving any branch."""

    returns: ClassVar[type[MergeResult]] = MergeResult

    tip: Commit
    head: Commit
    message: str
    slot: CheckoutSlot = CheckoutSlot()

    def cache_key(self) -> str:
        return digest(self.tip, self.head)


class AdvanceResult(Frozen):
    notices: tuple[str, ...] = ()


class AdvanceBranch(Tagged, registry=KINDS):
    """Fast-forwards the run branch, unless it already contains `commit`."""

    returns: ClassVar[type[AdvanceResult]] = AdvanceResult

    commit: Commit

    def cache_key(self) -> str:
        return digest(self.commit)


AnyStep: TypeAlias = (
    Dispatch
    | RunChecks
    | ProveTests
    | RunOldTests
    | Reproduce
    | ApplyReading
    | WriteBrief
    | WriteRequestBrief
    | SaveDocument
    | Merge
    | AdvanceBranch
)
