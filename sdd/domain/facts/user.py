"""What the user has told a run."""

from typing import Literal

from sdd.domain.facts.base import Fact
from sdd.domain.facts.work import Ruling
from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit


class SentByUser(Fact):
    """A message, which may be from another person than the one who started the run."""

    by: str = ""


class Answer(SentByUser):
    question: str
    text: str

    def lines(self) -> list[str]:
        return [f"Answer: {self.text}"]


class Feedback(Fact):
    text: str
    head: Commit
    base: Commit | None = None
    """`head` without the task's work. It includes the user's other changes since the start."""
    earlier_changes: str = ""

    def lines(self) -> list[str]:
        return [f"Feedback: {self.text}"]


class Steered(SentByUser):
    """An instruction for the next dispatches of a task or, with no task, of the run."""

    text: str
    title: str = ""
    """The task's, by which it is found again if the plan is renumbered."""

    def lines(self) -> list[str]:
        whom = f"task {self.tasks[0]}" if self.tasks else "the run"
        return [f"User: steers {whom}: {self.text}"]


class PauseRequested(SentByUser):
    def lines(self) -> list[str]:
        return ["User: asks for a pause"]


class SkipRequested(SentByUser):
    title: str
    reason: str = ""

    def lines(self) -> list[str]:
        return [f"User: asks to skip task {self.tasks[0]}{self.reason and f': {self.reason}'}"]


class Overruled(SentByUser):
    ruling: str
    """Its id, such as `R2`."""
    text: str

    def lines(self) -> list[str]:
        return [f"User: overrules {self.ruling}: {self.text}"]


class LeftToPerson(Fact):
    """The run has come to a task that no agent may do."""

    waits: bool

    def lines(self) -> list[str]:
        return [f"Task {task}: left to you, as the plan asks" for task in self.tasks]


class CheckpointPassed(Fact):
    def lines(self) -> list[str]:
        return [f"User: goes on past the checkpoint of task {', '.join(self.tasks)}"]


class Requested(Fact):
    """Work that is no task of the plan. With `tasks`, it waits until none of them is under way."""

    kind: Literal["fix", "sync", "adopt"]
    findings: tuple[Finding, ...] = ()
    all_deferred: bool = False
    overruled: Ruling | None = None
    """The ruling whose effects are to be repaired."""
    commit: Commit | None = None
    """What `sync` and `adopt` merge in."""
    head: Commit | None = None
    """Where a person left the run branch."""
    base: Commit | None = None
    """The newest commit of `target` that `commit` contains."""
    target: str = ""
    squashes: bool = False
    """`commit` has the files of `base`, and also the originals of its squashes as parents."""
    replaces: str = ""
    """What the user said when they last overruled this ruling."""

    def lines(self) -> list[str]:
        if self.kind == "sync" and self.head:
            return [
                f"User: commits on the branch, up to {self.head:.7}; the run does not review that"
            ]
        if self.kind == "sync":
            return [f"User: asks to merge in {self.target} at {self.commit:.7}"]
        if self.kind == "adopt":
            return [f"User: asks to adopt the commits up to {self.head:.7}"]
        return []


class FinalReviewOutdated(Fact):
    why: str = "steered the run"

    def lines(self) -> list[str]:
        return [f"Final: starts again, because the user has {self.why} since it began"]


class RequestRestarted(Fact):
    """A request's work could not be committed, so the next command starts it again."""

    work_item: str
