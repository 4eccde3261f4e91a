"""Loads the plan that a command was given."""

from pathlib import Path

from sdd.cli.inputs import read_text
from sdd.domain.errors import UsageError
from sdd.plan.model import Plan
from sdd.plan.parse import parse_plan


def load_plan(path: Path) -> tuple[str, Plan]:
    """The text of a plan that can be run, and what it says."""
    text = read_text(path, "plan")
    plan = parse_plan(text)
    require_runnable(path, plan)
    return text, plan


def require_runnable(path: Path, plan: Plan) -> None:
    if plan.errors:
        raise UsageError("\n".join(f"{path}: {error}" for error in plan.errors))
