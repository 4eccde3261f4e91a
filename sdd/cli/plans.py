"""Refuses a plan that cannot be run."""

from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.plan.model import Plan


def runnable_plan(path: Path, text: str) -> Plan:
    from sdd.plan.parse import parse_plan  # slow to import, and a resume seldom needs it

    plan = parse_plan(text)
    require_runnable(path, plan)
    return plan


def require_runnable(path: Path, plan: Plan) -> None:
    if plan.errors:
        raise UsageError("\n".join(f"{path}: {error}" for error in plan.errors))
