"""Facts about one attempt at a dispatch."""

from typing import Literal

from sdd.domain.facts.base import Fact
from sdd.domain.frozen import BlobId
from sdd.domain.plan_snapshot import Document
from sdd.domain.roles import Role
from sdd.domain.tiers import Tier
from sdd.domain.usage import Usage

AttemptOutcome = Literal["done", "failed", "waiting", "moved", "stopped"]


class AttemptFact(Fact):
    """The facts about one attempt at a dispatch. Its ledger line is written when it ends."""

    step: str
    cache_key: str
    attempt: int


class AttemptStarted(AttemptFact):
    role: Role
    round: int
    tier: Tier
    model: str
    backend: str
    in_place_of: str = ""
    """The role's own model, if this one is a fallback."""
    prompt: BlobId
    documents: tuple[Document, ...] = ()


class UsageRecorded(AttemptFact):
    usage: Usage = Usage(cost_usd=0)
    turns: int = 0
    seconds: float = 0
    waited: float = 0


class AttemptEnded(AttemptFact):
    outcome: AttemptOutcome
    detail: str = ""
    result: BlobId | None = None
    resume: str | None = None
    voided: bool = False
    """It failed because a read-only role changed files."""
    transcript: str = ""
    """The SHA-256 of its transcript, if it has one."""
