"""Facts about a plan that agents write: its drafts, and what the user says to them."""

import re
from typing import Literal, Self

from sdd.domain.facts.base import Fact
from sdd.domain.facts.work import Ruling
from sdd.domain.frozen import Commit, Frozen
from sdd.domain.ledger import DETAIL
from sdd.domain.plan_snapshot import Document

# The last mark that ends a sentence, so neither the `?` of a URL nor the first of two questions.
_QUESTION = re.compile(r"(.*(?:\?[\"')*]*(?=\s)|\uff1f))\s*(\S.*(?<!\?))", re.DOTALL)


class PlanQuestion(Frozen):
    text: str
    answer: str = ""
    """The one that the plan takes."""

    @classmethod
    def of(cls, said: str) -> Self:
        """From a planner's text: the question, and then its answer."""
        found = _QUESTION.fullmatch(said := said.strip())
        return cls(text=found[1], answer=found[2]) if found else cls(text=said)

    @property
    def in_full(self) -> str:
        return f"{self.text} {self.answer}".strip()


class PlannersAnswer(Ruling):
    """The answer that a plan takes to a question which nobody answered."""

    @classmethod
    def to(cls, question: PlanQuestion) -> Self:
        return cls(
            what=question.answer or question.text,
            why=f'nobody answered the planner\'s question "{question.text}"',
            cost_if_wrong="the plan is built on the wrong answer",
            about=question.text,
        )


class PlanDrafted(Fact):
    """A plan that agents wrote, and the stage that it has reached."""

    plan: Document
    stage: Literal["drafted", "saved", "approved"]
    path: str = ""
    snapshot: Commit | None = None
    """The checkout as it was when the plan was approved."""
    assumptions: tuple[str, ...] = ()
    questions: tuple[PlanQuestion, ...] = ()
    research: Document | None = None
    revises: Document | None = None
    """The user's file as the planner was given it, if this is a revision."""
    feedback_taken: int = 0
    """How many of the run's `PlanFeedback` facts it acts on."""
    agreed: bool = False
    """A person was shown its assumptions and questions, and said yes."""

    def lines(self) -> list[str]:
        if self.stage == "saved":
            return [f"Plan: saved as {self.path}"]
        if self.stage == "approved":
            return [f"Plan: {self.path} is final, with any edits of the user's"]
        return [
            f"Plan: {'revised' if self.revises else 'drafted'}",
            *(f"{DETAIL}assumes: {text}" for text in self.assumptions),
            *(f"{DETAIL}asks: {question.in_full}" for question in self.questions),
        ]


class PlanFeedback(Fact):
    text: str

    def lines(self) -> list[str]:
        return [f"Feedback: {self.text}"]
