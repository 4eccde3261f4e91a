"""The table of workflows. The flows and views ask a workflow's row what it does."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from sdd.domain.roles import ROLES, Role

WorkflowName: TypeAlias = Literal["run", "do", "plan", "auto", "ticket", "evaluate", "review"]


@dataclass(frozen=True)
class Workflow:
    roles: tuple[Role, ...]
    given: Literal["plan", "task", "ticket", "branch"]
    """What says what is wanted."""
    delivery: Literal["branch", "checkout", "none"]
    """Its work becomes commits on a branch or uncommitted changes, or it writes no code."""
    reviews: Literal["each fix", "each attempt"]
    """A judge reads each fix and then the whole branch, or every attempt in full."""
    writer_partial: str = ""
    """The template that tells an implementer what its work is."""
    budgeted_tasks: int = 1
    """How many tasks the default budget allows for, unless a plan is run task by task."""

    @property
    def has_tasks(self) -> bool:
        return self.given == "plan"

    @property
    def has_final_review(self) -> bool:
        return self.reviews == "each fix"

    @property
    def runs_checks(self) -> bool:
        return any(ROLES[role].kind == "reviews" for role in self.roles)

    @property
    def starts_from_checkout(self) -> bool:
        """From the user's files as they are, and not from a commit."""
        return self.delivery != "branch"


_WRITING = ("implementer", "arbiter")
_PLANNING = ("researcher", "planner", "refiner")
_FINAL = ("re-reviewer", "final-reviewer")

WORKFLOWS: dict[WorkflowName, Workflow] = {
    "run": Workflow(
        ("preflight", *_WRITING, "reviewer", *_FINAL, "tester"),
        "plan",
        "branch",
        "each fix",
        "writer-plan",
    ),
    "review": Workflow((*_WRITING, *_FINAL), "branch", "branch", "each fix", "writer-branch"),
    "do": Workflow(
        ("triage", "meta-judge", *_WRITING, "judge"),
        "task",
        "checkout",
        "each attempt",
        "writer-checkout",
    ),
    "auto": Workflow(
        (*_PLANNING, *_WRITING, "verifier"),
        "task",
        "checkout",
        "each attempt",
        "writer-auto",
        budgeted_tasks=5,
    ),
    "ticket": Workflow(
        (*_WRITING, "evaluator"), "ticket", "checkout", "each attempt", "writer-ticket"
    ),
    "plan": Workflow(_PLANNING, "task", "none", "each attempt"),
    "evaluate": Workflow(("evaluator",), "ticket", "none", "each attempt"),
}


def roles_of(name: WorkflowName) -> tuple[Role, ...]:
    return WORKFLOWS[name].roles


RUN_ROLES = roles_of("run")
