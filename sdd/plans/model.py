"""A parsed plan. Line numbers are 1-based and inclusive."""

from dataclasses import dataclass
from typing import Literal

from sdd.domain.plan_snapshot import PlannedTask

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
    tasks: tuple[PlannedTask, ...]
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
    guessed: bool = False
    """It is in no fixed format."""
    needs_reader: bool = False
    """The rules found no task, but the text has lists, tables or sections that may be some."""
    links: tuple[str, ...] = ()

    @property
    def errors(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.severity == "error")

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.severity == "warning")
