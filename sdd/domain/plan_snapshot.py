"""A plan as it is stored in the journal. The text itself is in the blob store."""

import re
from functools import cached_property

from sdd.domain.frozen import BlobId, Frozen


class Document(Frozen):
    """A text for agents to read, and its name in the workspace."""

    file: str
    blob: BlobId

    @property
    def source(self) -> str:
        """The file's own name, if it is a spec or design file that a plan refers to."""
        return self.file.split("-", 2)[2] if self.file.startswith("spec-") else ""


class PlannedTask(Frozen):
    id: str
    """Unique in the plan, and safe in a file name."""
    label: str = ""
    """Its number as the plan writes it."""
    title: str
    line: int
    end_line: int
    """From 1, and inclusive."""
    fingerprint: str
    """A hash of what the task asks for: ticks and invisible spacing do not change it."""
    done: bool = False
    depends_on: tuple[str, ...] | None = None
    """Task ids. None when the plan says nothing; empty when it says "none"."""
    files: tuple[str, ...] = ()
    interfaces: str = ""
    context: str = ""
    """The heading and text of the phase or chunk that holds the task."""
    skip: str | None = None
    """The reason after `Status: skipped`, which may be empty."""
    checkpoint: bool = False
    """The plan asks for a person's approval after this task."""
    for_person: bool = False
    """A person does it, and the run waits for that."""
    brief: str = ""
    """The task as Markdown, if its lines are JSON or YAML."""
    acceptance: tuple[str, ...] = ()
    """Commands that must pass once it is done."""
    link: str = ""
    """The path of a file, if the task is little more than a link to it."""


class PlanSnapshot(Frozen):
    title: str
    text: Document
    tasks: tuple[PlannedTask, ...]
    constraints: str = ""
    checks: tuple[str, ...] = ()
    background: tuple[Document, ...] = ()
    """The plan's own context, its spec and its design files."""
    spec: str | None = None
    siblings: tuple[str, ...] = ()
    """Glob patterns that, with `spec`, locate the background files when they are read again."""
    rules: str = ""
    """What the plan says for all tasks, between or after them."""
    links: tuple[str, ...] = ()
    """The `link` of each task, or of each line that a reading may make one."""
    linked: dict[str, Document] = {}  # noqa: RUF012
    """Those of `links` that lead to a file."""
    guessed: bool = False
    """No fixed format gave these tasks, and pre-flight has not confirmed them."""
    is_reading: bool = False
    """No rule would find these tasks again, so their lines are followed through edits."""

    @cached_property
    def by_id(self) -> dict[str, PlannedTask]:
        return {task.id: task for task in self.tasks}

    @cached_property
    def by_title(self) -> dict[str, list[PlannedTask]]:
        found: dict[str, list[PlannedTask]] = {}
        for task in self.tasks:
            found.setdefault(task.title, []).append(task)
        return found

    @property
    def acceptance(self) -> set[str]:
        return {command for task in self.tasks for command in task.acceptance}

    def says_the_same(self, other: "PlanSnapshot") -> bool:
        """Whether their text outside the tasks differs at most in ticks and spacing."""
        ours, theirs = (re.sub(r"\[[ xX]\]", "", plan.rules).split() for plan in (self, other))
        return ours == theirs and self.background == other.background


def successor(id: str, title: str, old: PlanSnapshot, new: PlanSnapshot) -> PlannedTask | None:
    """What a task of `old` is in `new`, where it may have another number or title."""
    in_its_place = new.by_id.get(id)
    if in_its_place and in_its_place.title == title:
        return in_its_place
    if namesakes := new.by_title.get(title):
        return namesakes[0]
    return in_its_place if in_its_place and in_its_place.title not in old.by_title else None


def successors(id: str, title: str, old: PlanSnapshot, new: PlanSnapshot) -> list[PlannedTask]:
    """Like `successor`, but a new reading of the same text may divide a task."""
    if new.is_reading and new.text == old.text and (was := old.by_id.get(id)):
        return [task for task in new.tasks if was.line <= task.line <= was.end_line]
    task = successor(id, title, old, new)
    return [task] if task else []


NO_PLAN = PlanSnapshot(title="", text=Document(file="", blob=""), tasks=())
