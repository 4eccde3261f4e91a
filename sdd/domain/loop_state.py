"""The state of one work item in the check, judge and fix loop."""

from sdd.domain.findings import CheckRun, Finding
from sdd.domain.frozen import BlobId, Commit, Frozen
from sdd.domain.old_tests import OldTests
from sdd.domain.plan_snapshot import Document
from sdd.domain.tiers import Tier

_PASSING = ("PASS", "ACCEPTED", "pass")


class LoopState(Frozen):
    """Everything needed to resume the loop. It is journalled after every round."""

    head: Commit
    tier: Tier
    round: int = 0
    """The number of fix rounds so far. The first attempt is round 0."""
    written: bool = False
    judged: bool = False
    """Whether this round's work has been judged, so that `open` is up to date."""
    reviewed: Commit | None = None
    """The last commit that a judge saw. With none, the next review is a full one."""
    brief: BlobId | None = None
    """The brief that the work was judged against."""
    open: tuple[Finding, ...] = ()
    checks: tuple[CheckRun, ...] = ()
    excused: tuple[str, ...] = ()
    """Checks that were failing before this work and have not passed since."""
    old_tests: OldTests = OldTests()
    """For work that may end the run, what the result as a whole does to tests and scripts."""
    score: float | None = None
    verdict: str = ""
    summary: str = ""
    escalate: bool = False
    """The judge's verdict calls for a higher tier."""

    redispatches: int = 0
    resume: str | None = None
    told: tuple[str, ...] = ()
    """Digests of the rulings and answers that the conversation in `resume` has been given."""
    leftover: Commit | None = None
    rejection: str = ""
    unkept: tuple[str, ...] = ()
    report: Document | None = None
    decisions: tuple[str, ...] = ()
    key_changes: tuple[str, ...] = ()
    concerns: tuple[str, ...] = ()
    """Those of the last implementer on which no arbiter ruled."""
    evidence: tuple[str, ...] = ()
    """Why the judge passed the work."""
    by_hand: tuple[str, ...] = ()
    """What its judges say that only a person can verify."""
    verified: dict[str, str] = {}  # noqa: RUF012
    """Its judge's evidence for steps that earlier judges left to a person, by their ids."""
    overview: str = ""
    before_release: tuple[str, ...] = ()
    learned: tuple[str, ...] = ()

    @property
    def outcome(self) -> str:
        """The judge's verdict, unless a failing check or reproduction overrules it."""
        if self.verdict in _PASSING and self.open_from("judge"):
            return "reproduction failed"
        overruled = self.open_from("check") and not self.open_from("judge")
        return "checks failed" if overruled else self.verdict

    def open_from(self, source: str) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.open if finding.source == source)
