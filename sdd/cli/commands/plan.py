import shlex
from pathlib import Path
from typing import Any

import click

from sdd.cli.errand import Errand, read_task
from sdd.cli.planning import PlanOrder, planning_options
from sdd.cli.runs import current_repository
from sdd.cli.settings import load_config
from sdd.domain.facts import Finished
from sdd.domain.text import count
from sdd.plan.parse import parse_plan


@click.command("plan")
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
    """Write a plan for TASK that `sdd run` can carry out.

    TASK is text, @FILE, or - for stdin.
    """
    repository, text = current_repository(), read_task(task)
    config = load_config(repository.root, flags, pej=True)
    order = PlanOrder.of(text, config, output, notes, force, approve)
    errand = Errand(repository, config, order.roles, as_json)
    request = order.request("plan", repository)
    known = errand.latest(request)
    unfinished = known if known and not known.state.finished else None
    order.require_free_output(unfinished)

    with errand.open(request, unfinished) as run:
        plan = parse_plan(run.blobs.get(order.see_through(errand, run).plan.blob))
        file = shlex.quote(str(output))
        finished = Finished(
            accepted=True,
            head=run.state.started.base,
            headline=f"Wrote {output}, with {count(len(plan.tasks), 'task')}.",
            options=(f"See how it is read: sdd check {file}", f"Carry it out: sdd run {file}"),
        )
        run.note("finished", finished)
