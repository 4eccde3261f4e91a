"""`sdd run`: finds or starts a plan's run, and drives it on either engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sdd.app import temporal
from sdd.app.budget_warning import budget_warning
from sdd.app.caller import Caller
from sdd.app.find_run import follow_rename, paths_for_plan, plan_owner, renamed_run
from sdd.app.plan_sync import PlanChanged, PlanFile, sync_plan
from sdd.app.resume import note_settings, require_checkout_as_left, with_earlier_checks
from sdd.app.run_start import RunStart, read_foreign_ledger, some_of, take_turn
from sdd.app.session import RunOutcome, load_runtime, run_flow, run_to_outcome
from sdd.config.rule_files import RuleFiles
from sdd.config.settings import Config
from sdd.domain.errors import UsageError
from sdd.domain.facts import Started
from sdd.domain.plan_revision import is_another_plan
from sdd.domain.roles import RUN_ROLES
from sdd.domain.state import State
from sdd.flows.run import run_plan
from sdd.store.journal import Contents
from sdd.store.run import LockedRun, Run, UnsavedRun, locked
from sdd.views.dry_run import DryRun, dry_run_of


@dataclass(frozen=True)
class RunRequest:
    plan: Path
    base: str | None = None
    in_place: bool = False
    redo: Sequence[str] = ()
    accept_plan: bool = False


def start_or_resume(caller: Caller, request: RunRequest) -> RunOutcome:
    repository = caller.repository
    known, file = _find_run_and_plan(caller, request)
    config, paths = caller.config(), known.paths
    if paths.temporal_file.exists():
        revising = bool(request.redo) or request.accept_plan or request.in_place
        same_checks = with_earlier_checks(config, known.state)
        if outcome := temporal.attach(caller, paths, file, same_checks, revising):
            return outcome
        known = Run(paths)
    is_new = _needs_new_run(known, file)
    config = with_earlier_checks(config, State() if is_new else known.state)

    in_place = request.in_place or (not is_new and known.state.started.in_place)
    drive = _choose_engine(caller, config, in_place, is_new)
    repository.require_committer()
    start = None
    if is_new:
        start = _survey(caller, request, file, first=not known.entries)
        paths = paths_for_plan(
            repository, file.path, claim=True, after=paths if known.entries else None
        )
    else:
        _require_same_start(caller, request, known.state.started)

    def work() -> None:
        sync_plan(run, repository, file, request.accept_plan, request.redo)
        if not run.state.finished:
            if in_place and not is_new:
                require_checkout_as_left(repository, run, caller.warn)
            note_settings(run, config, caller.warn)
            drive(run)

    with locked(paths, known) as run:
        if start:
            start.begin(run)
        elif paths.owner != plan_owner(repository, file.path):
            follow_rename(run, repository, file.path)
        if run.state.started.queued:  # it is run alone, before its queue got to it
            base = repository.git.commit_of(request.base or "HEAD")
            take_turn(run, repository, base, repository.current_branch())
        return run_to_outcome(caller, run, config, work)


def dry_run(caller: Caller, request: RunRequest) -> DryRun:
    """Syncs the plan as a run would, in memory, and lists what is then left to do."""
    repository = caller.repository
    known, file = _find_run_and_plan(caller, request)
    config = caller.config()
    base = repository.resolve(request.base) if request.base else repository.git.commit_of("HEAD")
    if _needs_new_run(known, file):
        run, source = UnsavedRun(Run(known.paths, Contents())), repository.relative(file.path)
        ledger = None if known.entries else read_foreign_ledger(repository, source)
        imports = ledger and run.blobs.put(ledger)
        run.note(
            "started", Started(workflow="run", source=source, base=base or "", imports=imports)
        )
    else:
        run = UnsavedRun(known)
    config = with_earlier_checks(config, run.state)
    try:
        sync_plan(run, repository, file, request.accept_plan, request.redo)
    except PlanChanged:
        caller.warn(f"{file.path} changed under this run; this is what --accept-plan would do")
        sync_plan(run, repository, file, True, request.redo)
    if warning := budget_warning(repository, config):
        caller.warn(warning)
    return dry_run_of(run.state, config)


def look_up(caller: Caller, request: RunRequest) -> tuple[Run, PlanFile, RunStart | None]:
    """Validates a plan and creates nothing. The start is None if the run is there to resume."""
    known, file = _find_run_and_plan(caller, request)
    is_new = _needs_new_run(known, file)
    return known, file, _survey(caller, request, file, first=not known.entries) if is_new else None


def _needs_new_run(known: Run, file: PlanFile) -> bool:
    state = known.state
    return not known.entries or bool(
        state.finished and is_another_plan(state.outline, file.outline)
    )


def _find_run_and_plan(caller: Caller, request: RunRequest) -> tuple[Run, PlanFile]:
    """A plan that has gone is read from its run's record, and one that has moved is recognised."""
    repository, plan = caller.repository, caller.cwd / request.plan
    known, root = Run(paths_for_plan(repository, plan, claim=False)), repository.root
    if known.state.outline.cards and not _user_has(root, plan):
        caller.warn(f"there is no {plan} any more; the run goes on from its own copy")
        file = PlanFile.as_recorded(plan, known)
    else:
        file = PlanFile.read(plan, root, known.state.outline)
    if not known.entries and (renamed := renamed_run(repository, file.outline)):
        if _user_has(root, old := root / renamed.state.started.source):
            plan = old  # an agent moved it, and may have edited it too
        known, file = renamed, PlanFile.read(plan, root, renamed.state.outline)
    for id in request.redo:
        file.require_task(id)
    return known, file


def _user_has(root: Path, plan: Path) -> bool:
    """Whether the file exists, or only an agent has removed it."""
    return RuleFiles(root).users_version(plan).exists()


def _choose_engine(
    caller: Caller, config: Config, in_place: bool, is_new: bool
) -> Callable[[LockedRun], None]:
    if config.engine == "temporal":
        return temporal.prepare(caller, config, in_place, is_new)
    runtime = load_runtime(caller, config, RUN_ROLES)
    flow = partial(run_plan, options=config.run_options)
    return lambda run: run_flow(caller, run, runtime, flow)


def _survey(caller: Caller, request: RunRequest, file: PlanFile, first: bool) -> RunStart:
    start = RunStart.survey(caller.repository, file, request.base, request.in_place, first)
    for problem in file.warnings:
        if problem.line:  # the ledger says it if a run has no checks from anywhere
            caller.warn(f"{file.path}: {problem}")
    if start.unseen:
        caller.warn(f"the run will not see these uncommitted changes: {some_of(start.unseen)}")
    return start


def _require_same_start(caller: Caller, request: RunRequest, started: Started) -> None:
    if request.in_place and not started.in_place:
        raise UsageError(f"this run works on {started.branch}; drop --in-place to resume it")
    if (
        (base := request.base)
        and caller.repository.resolve(base) != started.base
        and not started.queued
    ):
        caller.warn(f"this run goes on from its own base, {started.base[:7]}, and not from {base}")
