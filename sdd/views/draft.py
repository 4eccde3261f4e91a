"""What a person must know to agree with a plan that agents wrote."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sdd.domain.facts import PlanDrafted

if TYPE_CHECKING:
    from sdd.views.estimate import Estimate


@dataclass(frozen=True)
class DraftQuestion:
    text: str
    answer: str
    """The one that the plan takes."""


@dataclass(frozen=True)
class DraftTask:
    id: str
    title: str


@dataclass(frozen=True)
class DraftSummary:
    assumptions: list[str]
    questions: list[DraftQuestion]
    agreed: bool
    tasks: list[DraftTask] = field(default_factory=list)
    """This and the rest are of the file as it is, so only the command that plans gives them."""
    estimate: "Estimate | None" = None
    """Of `sdd run`."""
    changes: list[str] = field(default_factory=list)
    """The lines of a diff, if the plan was revised."""
    changed_edits: list[str] = field(default_factory=list)
    """Lines that the user wrote, and that the revision does not have."""
    before: str | None = None
    """The path of a copy of the file as it was before the revision."""

    @classmethod
    def of(cls, draft: PlanDrafted) -> "DraftSummary":
        questions = [DraftQuestion(asked.text, asked.answer) for asked in draft.questions]
        return cls(list(draft.assumptions), questions, draft.agreed)
