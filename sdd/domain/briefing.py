"""What a flow tells an agent. Every field is a variable in every prompt template."""

from sdd.domain.findings import CheckRun, Finding
from sdd.domain.frozen import Frozen
from sdd.domain.old_tests import OldTests
from sdd.domain.plan_snapshot import Document
from sdd.domain.proof import Proof
from sdd.domain.results import Persona, ReadTask, Rubric
from sdd.domain.roles import Topic


class Item(Frozen):
    """A finding or question that the result answers by id."""

    id: str
    text: str


class UpstreamTask(Frozen):
    id: str
    title: str
    interfaces: str
    decisions: tuple[str, ...]


class Revision(Frozen):
    """What goes with a plan that is to be revised."""

    edits: str
    """A diff of what the user changed by hand."""
    earlier_feedback: tuple[str, ...]


class Briefing(Frozen):
    brief: Document | None = None
    """What was asked for: a task's brief, a ticket, or the task of `do` and `auto`."""
    plan: Document | None = None
    report: Document | None = None
    background: tuple[Document, ...] = ()
    drafts: tuple[Document, ...] = ()
    sources: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    """With `questions`, what was said of the plans that are to be merged or revised."""
    questions: tuple[str, ...] = ()
    revision: Revision | None = None
    earlier_runs: Document | None = None
    """What the repository's earlier runs left unfixed, and what the user overruled in them."""

    outline: tuple[Item, ...] = ()
    """The pending tasks, listed for pre-flight."""
    guess: tuple[ReadTask, ...] | None = None
    """The tasks that pre-flight is to confirm or correct, if the plan is in no fixed format."""
    fits: str = ""
    requirements: tuple[Item, ...] = ()
    """Those that touch the work."""
    revises: bool = False
    """Pre-flight only brings `requirements` up to date."""
    upstream: tuple[UpstreamTask, ...] = ()
    rulings: tuple[str, ...] = ()
    told: tuple[str, ...] = ()
    """Digests of the `rulings` that a resumed conversation has already."""
    outranked: tuple[str, ...] = ()
    """Rulings and answers from before the user's last edit of the task."""
    from_user: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """Tasks that the user skipped or removed."""
    unreviewed: tuple[str, ...] = ()
    """The ids of the tasks that had no review of their own."""
    set_aside: tuple[str, ...] = ()
    """The ledger's deferred and parked lines."""
    carried: tuple[Finding, ...] = ()
    findings: tuple[Finding, ...] = ()
    topics: dict[str, Topic] = {}  # noqa: RUF012
    """For the arbiter, the kind of question that each item is."""
    unconfirmed: tuple[str, ...] = ()
    """The ids of the items whose reproduction showed no defect."""
    maybe_wanted: tuple[str, ...] = ()
    """The ids of the proved items whose behaviour the user's later words may ask for."""
    earlier_review: tuple[str, ...] = ()
    """The verdict of the last final review, when this one reads only what is new."""
    by_hand: tuple[Item, ...] = ()
    """What is already on the user's checklist."""
    before_release: tuple[str, ...] = ()
    overview: str = ""
    """What the last final review says was built."""

    news: tuple[str, ...] = ()
    """What changed since the last dispatch for the same work."""
    part: str = ""
    """The part of a split task that this dispatch implements."""
    is_final: bool = False
    """The work is the final review's, so no review follows it."""
    takeover: bool = False
    clash: str = ""
    """Why this work does not merge with the run branch."""
    unkept: tuple[str, ...] = ()
    """Ignored or copied paths that the last writer changed and that are not in its commit."""

    commands: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    checks: tuple[CheckRun, ...] = ()
    excused: tuple[str, ...] = ()
    baseline: tuple[CheckRun, ...] = ()
    proof: Proof | None = None
    old_tests: OldTests = OldTests()

    persona: Persona = "general"
    rubric: Rubric | None = None
    earlier_changes: str = ""
    feedback: tuple[str, ...] = ()
