"""What `sdd run` is asked to do with one plan or several: run, detach, dry-run or cancel."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.detach import Detach, DetachedRun, carry_out
from sdd.app.records.archiving import forget_run, locked_idle
from sdd.app.records.find import paths_for_plan
from sdd.app.runs import queue, run, temporal
from sdd.app.runs.plan_file import PlanFile
from sdd.app.runs.plan_sync import needs_new_run
from sdd.app.session.lifecycle import RunOutcome
from sdd.config.flags import Flag, Section
from sdd.domain.errors import NoWork, UsageError
from sdd.store.run import Run
from sdd.views.dry_run import DryRun
from sdd.views.queue import QueueDryRun, QueueResult
from sdd.views.run_result import RunResult
from sdd.views.summary import RunList, result_of


def run_plans(
    caller: Caller,
    request: run.RunRequest,
    queued: tuple[Path, ...] | None,
    dry_run: Annotated[bool, Flag("Show tasks, models and likely cost; spend nothing.")] = False,
    detach: Detach = False,
    stack: Annotated[
        bool, Flag("Start each plan from the head of the one before.", section=Section.COMMITS)
    ] = False,
    cancel: Annotated[bool, Flag("Stop this plan's run there.", section=Section.TEMPORAL)] = False,
) -> RunOutcome | QueueResult | DetachedRun | DryRun | QueueDryRun | RunResult | RunList:
    """Applies `request` to each of the `queued` plans, or else to its own."""
    if detach and (dry_run or cancel):
        raise UsageError("--dry-run and --cancel leave nothing going; drop --detach")
    if queued is not None:
        plans = [_plan_named(caller, name) for name in queued]
        several = queue.QueueRequest(plans, stack, request)
        if cancel:
            return RunList.of(queue.cancel_queue(caller, several))
        if dry_run:
            return queue.dry_run_queue(caller, several)
        return carry_out(caller, partial(queue.run_queue, request=several), detach)
    request = replace(request, plan=_plan_named(caller, request.plan))
    if cancel:
        return result_of(temporal.cancel(caller, request.plan))
    if dry_run:
        return run.dry_run(caller, request)
    return carry_out(caller, partial(_run_one, request=request), detach)


def _run_one(caller: Caller, request: run.RunRequest) -> RunOutcome:
    """A file with no work in it leaves no run, unless that holds the user's ledger or words."""
    try:
        return run.start_or_resume(caller, request)
    except NoWork:
        paths = paths_for_plan(caller.repository, caller.cwd / request.plan, claim=False)
        with locked_idle(Run(paths)) as empty:
            if not (empty.state.started.imports or empty.state.user.instructions):
                forget_run(caller.repository, empty, caller.warn)
        raise


def _plan_named(caller: Caller, name: Path) -> Path:
    """The plan of the run that `sdd status` lists under `name`, unless a file has that name."""
    repository = caller.repository
    paths = next((paths for paths in repository.index.all() if paths.name == str(name)), None)
    if not paths or (caller.cwd / name).is_file() or not (known := Run(paths)).entries:
        return name
    started = known.state.started
    if started.workflow != "run":
        raise UsageError(f"{name} is a run of `sdd {started.workflow}`; that command resumes it")
    file = repository.recorded_file(started.source)
    plan = Path(os.path.relpath(file, caller.cwd.resolve()))
    # From here on the plan stands for the run, so it must lead to this one and to no other.
    leads_here = paths_for_plan(repository, file, claim=False) == paths
    if not (leads_here or repository.index.is_here(paths)):
        raise UsageError(f"the run {name} was started in another worktree; resume it there")
    if leads_here and file.is_file():
        leads_here = not needs_new_run(known, PlanFile.read(file, repository.root, known))
    if not leads_here:
        raise UsageError(f"{plan} now holds another plan than {name}'s; give the file to run that")
    return plan
