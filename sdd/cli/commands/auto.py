from pathlib import Path
from typing import Any

import click

from sdd.cli.errand import Errand, read_task
from sdd.cli.planning import PlanOrder, planning_options
from sdd.cli.runs import current_repository
from sdd.cli.settings import load_config
from sdd.domain.state import State
from sdd.flows.auto import execute_plan
from sdd.plan.parse import parse_plan


@click.command("auto")
@click.option("--max-rounds", metavar="N", type=int, help="Rounds of work.  [default: 3]")
@planning_options
def command(
    task: str | None,
    output: Path,
    notes: tuple[str, ...],
    approve: bool,
    force: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Plan TASK, carry it out in this checkout, verify it, and leave it uncommitted.

    TASK is text, @FILE, or - for stdin.
    """
    repository, text = current_repository(), read_task(task)
    config = load_config(repository.root, flags, pej=True)
    order = PlanOrder.of(text, config, output, notes, force, approve)
    roles = (*order.roles, "implementer", "verifier", "arbiter")
    errand = Errand(repository, config, roles, as_json)
    request = order.request("auto", repository)
    known = errand.latest(request)
    if known and not (_has_rounds_left(known.state, config.max_rounds) or errand.is_current(known)):
        known = None
    order.require_free_output(known)

    with errand.open(request, known) as run:
        if run.state.finished and not _has_rounds_left(run.state, config.max_rounds):
            return
        draft = order.see_through(errand, run)
        checks = errand.terms.checks + parse_plan(run.blobs.get(draft.plan.blob)).checks
        terms = errand.terms.but(checks=tuple(dict.fromkeys(checks)))
        base = draft.snapshot or run.state.started.base
        errand.conclude(
            run, lambda ctx: execute_plan(ctx, terms, draft.plan, base, config.max_rounds)
        )


def _has_rounds_left(state: State, max_rounds: int) -> bool:
    failed = state.finished is not None and not state.finished.accepted
    return failed and state.standing("auto").round + 1 < max_rounds
