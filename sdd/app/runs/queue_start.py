"""Validates every plan of a queue, and then records a run for each, before anything is spent."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.records.find import NoSuchRun, paths_for_plan, up_to_date
from sdd.app.runs import temporal
from sdd.app.runs.plan_sync import sync_plan
from sdd.app.runs.run import RunRequest, look_up
from sdd.app.session.resume import with_kept_settings
from sdd.config.settings import Config
from sdd.domain.errors import UsageError
from sdd.domain.plan_snapshot import NO_PLAN
from sdd.domain.workflows import RUN_ROLES
from sdd.effects.agents.usage_meter import spent_by
from sdd.effects.runtime import Runtime
from sdd.store.paths import RunPaths
from sdd.store.run import Run, locked

_NAMES_TASKS = ("redo", "only", "until")


@dataclass(eq=False)
class QueuedPlan:
    file: Path
    paths: RunPaths

    def read(self) -> Run:
        if not (run := Run(self.paths)).entries:
            raise NoSuchRun(f"the run of {self.file} was discarded while the queue was at work")
        return run


def require_several_can_run(caller: Caller, plans: Sequence[Path], each: RunRequest) -> None:
    if not plans:
        raise UsageError("the list of plans is empty; give at least one")
    for name, value in vars(each).items():
        if value and name in _NAMES_TASKS:
            raise UsageError(f"--{name} names a task of one plan; run that plan alone with it")
    if each.in_place:
        raise UsageError("each plan of a queue gets a branch of its own; drop --in-place")
    files = [(caller.cwd / plan).resolve() for plan in plans]
    for number, file in enumerate(files):
        if file in files[:number]:
            raise UsageError(f"{plans[number]} is in the queue twice; name each plan once")


def admit(
    caller: Caller, plans: Sequence[Path], each: RunRequest, claims: ExitStack
) -> list[QueuedPlan]:
    """The plans stay this queue's until `claims` closes."""
    require_several_can_run(caller, plans, each)
    repository, config = caller.repository, caller.config()
    if each.base:
        repository.resolve(each.base)
    found = [look_up(caller, replace(each, plan=plan)) for plan in plans]
    resumed = [known for known, _, start in found if not start]
    if len({run.paths for run in resumed}) < len(resumed):
        raise UsageError("two of these plans are copies of one that was moved; name one of them")
    configs = [with_kept_settings(config, run) for run in resumed]
    has_new = len(resumed) < len(plans)
    for each_config in [*configs, config] if has_new else configs:
        _require_engine(caller, each_config, resumed, has_new)
    repository.require_committer()
    for run, kept in zip(resumed, configs, strict=True):
        with locked(up_to_date(repository, run.paths, caller.warn), run):
            _claim(run.paths, claims)
        spent_by(run.state, kept)  # under a budget, refuses a model that has no price

    queued = []
    for plan, (known, file, start) in zip(plans, found, strict=True):
        paths = known.paths
        if start:
            after = paths if known.entries else None
            paths = paths_for_plan(repository, file.path, claim=True, after=after)
            _claim(paths, claims)
        with locked(paths, known) as run:
            if start:
                start.begin(run, queued=True)
            if run.state.plan is NO_PLAN:
                sync_plan(run, repository, file, accept=False, redo=())
        queued.append(QueuedPlan(plan, paths))
    return queued


def _require_engine(caller: Caller, config: Config, resumed: list[Run], has_new: bool) -> None:
    if config.engine == "temporal":
        in_place = any(run.state.started.in_place and not run.state.finished for run in resumed)
        temporal.prepare(caller, config, in_place, has_new)
    else:
        Runtime.load(config, RUN_ROLES, caller.repository)


def _claim(paths: RunPaths, claims: ExitStack) -> None:
    """A run's own lock is free until its turn, and two queues would each spend a whole budget."""
    from filelock import FileLock, Timeout  # slow to import

    try:
        claims.enter_context(FileLock(paths.folder / "queue.lock", timeout=0))
    except Timeout:
        raise UsageError(
            f"another queue holds the run {paths.name}; wait for it, or stop it"
        ) from None
