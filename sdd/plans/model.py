"""A parsed plan. Line numbers are 1-based and inclusive."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Task:
    id: str
    """Equals `label`, with a suffix if the label is a duplicate. Safe in a file name."""
    label: str
    title: str
    line: int
    end_line: int
    text: str
    """Lines `line` to `end_line`, verbatim."""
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
    brief: str = ""
    """The task as Markdown, if its lines are JSON or YAML."""
    acceptance: tuple[str, ...] = ()
    """Commands that must pass once it is done."""


Use = Literal["context", "phase", "constraints", "rules", "checks", "none"]


@dataclass(frozen=True)
class PlanSection:
    """A part of the plan outside its tasks, and where it goes."""

    title: str
    line: int
    end_line: int
    use: Use
    dependencies: bool = False
    """Dependencies between tasks were read from it."""


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}" if self.line else self.message


@dataclass(frozen=True)
class Plan:
    title: str
    dialect: str
    tasks: tuple[Task, ...]
    context: str = ""
    """The text before the first task, without the constraints."""
    constraints: str = ""
    """The body of the Global Constraints section, verbatim."""
    checks: tuple[str, ...] = ()
    spec: str | None = None
    """The path of the spec, as the plan writes it."""
    siblings: tuple[str, ...] = ()
    """Glob patterns, relative to the plan's folder, of this dialect's spec and design files."""
    problems: tuple[Problem, ...] = ()
    rules: str = ""
    """What the plan says for all tasks, between or after them."""
    sections: tuple[PlanSection, ...] = ()
    lacks_tasks: bool = False
    """The text could be read, and names no task."""

    @property
    def errors(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.severity == "error")

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.severity == "warning")
