"""`sdd check`: how a plan is read, and which checks a run of it would have."""

from dataclasses import replace
from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.inputs import read_text
from sdd.domain.errors import UsageError
from sdd.git.repository import find_root
from sdd.plans.model import Plan, Problem


def check_plan(caller: Caller, path: Path) -> Plan:
    from sdd.plans.parse import parse_plan  # slow to import

    plan = parse_plan(read_text(caller.cwd / path, "plan"))
    if not plan.tasks:
        return plan
    try:
        checks, warning = (*_configured_checks(caller), *plan.checks), ""
    except UsageError as error:
        checks, warning = plan.checks, f"the checks in your settings are not listed: {error}"
    if not (checks or warning):
        place = "" if plan.tasks[0].brief else 'list commands under "## Validation Commands", '
        warning = f"no checks declared; {place}set `checks` or use --check"
    problems = (*plan.problems, Problem("warning", None, warning)) if warning else plan.problems
    return replace(plan, checks=tuple(dict.fromkeys(checks)), problems=problems)


def _configured_checks(caller: Caller) -> tuple[str, ...]:
    """Nothing is run here, so the user is not asked to trust the repository's config."""
    from sdd.config.loading import load_config  # slow to import

    folder = caller.cwd.resolve()
    return load_config(find_root(folder) or folder).checks
