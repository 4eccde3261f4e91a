"""What the user has told a run."""

from sdd.domain.facts.base import Fact
from sdd.domain.frozen import Commit


class Answer(Fact, tag="Answer"):
    question: str
    text: str

    def lines(self) -> list[str]:
        return [f"Answer: {self.text}"]


class Feedback(Fact, tag="Feedback"):
    text: str
    head: Commit
    base: Commit | None = None
    """`head` without the task's work. It includes the user's other changes since the start."""
    earlier_changes: str = ""

    def lines(self) -> list[str]:
        return [f"Feedback: {self.text}"]
