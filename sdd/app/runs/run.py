"""`sdd run`: finds or starts a plan's run, and drives it on either engine."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller, Warn, ignore
from sdd.app.records.find import follow_rename, paths_for_plan, plan_owner, renamed_run
from sdd.app.records.left_over import note_left_over
from sdd.app.records.old_checkouts import take_over_checkout
from sdd.app.records.past_runs import past_runs
from sdd.app.records.planning_runs import note_planners_answers
from sdd.app.runs import temporal
from sdd.app.runs.adopt import adopt, note_request, require_own_branch
from sdd.app.runs.plan_file import PlanFile
from sdd.app.runs.plan_sync import PlanChanged, needs_new_run, sync_plan
from sdd.app.runs.plan_watch import PlanWatch
from sdd.app.runs.start import RunStart, read_foreign_ledger, take_turn
from sdd.app.session.budget_warning import budget_warning
from sdd.app.session.lifecycle import RunOutcome, load_runtime, run_flow, run_to_outcome
from sdd.app.session.resume import note_settings, with_kept_settings
from sdd.config.flags import Flag, Section
from sdd.config.rule_files import RuleFiles
from sdd.config.settings import Config
from sdd.domain.errors import UsageError
from sdd.domain.facts import CheckpointPassed, ChecksAdded, FinalReviewOutdated, Requested, Started
from sdd.domain.run_options import RunOptions
from sdd.domain.selection import chosen_tasks
from sdd.domain.text import some_of
from sdd.domain.workflows import RUN_ROLES
from sdd.effects.checkouts.setup.dependencies import install_advice
from sdd.flows.run import run_plan
from sdd.git.branches import ForeignCommits
from sdd.store import inbox
from sdd.store.journal import Contents
from sdd.store.run import LockedRun, Run, UnsavedRun, locked
from sdd.views.dry_run import DryRun, dry_run_of

_RUNS_FOR_AN_ESTIMATE = 10


@dataclass(frozen=True, kw_only=True)
class ResumeOptions:
    """The options that `sdd fix` and `sdd sync` share with `sdd run`."""

    only: Annotated[
        tuple[str, ...], Flag("Do these tasks (2,5), then pause.", "IDS", section=Section.TASKS)
    ] = ()
    until: Annotated[
        str | None, Flag("Do the tasks up to this one, then pause.", "ID", section=Section.TASKS)
    ] = None
    step: Annotated[bool, Flag("Do one task, then pause.", section=Section.TASKS)] = False
    redo: Annotated[
        tuple[str, ...], Flag("Do a task again; repeatable.", "ID", section=Section.TASKS)
    ] = ()
    accept_plan: Annotated[
        bool, Flag("Go on although started tasks were edited.", section=Section.STOPPING)
    ] = False
    adopt: Annotated[
        bool, Flag("Review a person's commits on the branch; go on.", section=Section.STOPPING)
    ] = False
    no_checkpoints: Annotated[
        bool, Flag("Do not pause where the plan asks to.", section=Section.STOPPING)
    ] = False


@dataclass(frozen=True)
class RunRequest(ResumeOptions):
    plan: Path
    base: Annotated[
        str | None,
        Flag("The commit to start from.  [default: HEAD]", "REF", section=Section.COMMITS),
    ] = None
    in_place: Annotated[
        bool, Flag("Land each reviewed task on the current branch.", section=Section.COMMITS)
    ] = False
    work: Requested | None = None
    """What `sdd fix` or `sdd sync` adds to the run."""
    approves: bool = True
    """Whether to go on past a checkpoint at which the run has paused."""

    def options(self, config: Config, file: PlanFile) -> RunOptions:
        if bool(self.only) + (self.until is not None) + self.step > 1:
            raise UsageError("give only one of --only, --until and --step")
        only = [id for ids in self.only for id in ids.replace(",", " ").split() or [ids]]
        for id in only if self.until is None else [self.until]:
            if not file.plan.guessed:  # pre-flight may find other tasks
                file.require_task(id)
        return config.run_options.replace(
            only=tuple(only),
            until=self.until,
            step=self.step,
            checkpoints=not self.no_checkpoints,
        )


def start_or_resume(caller: Caller, request: RunRequest) -> RunOutcome:
    repository = caller.repository
    known, file = _find_run_and_plan(caller, request)
    config, paths = caller.config(), known.paths
    if paths.temporal_file.exists():
        revising = bool(request.redo or request.work) or request.accept_plan or request.in_place
        outcome = temporal.attach(caller, paths, file, with_kept_settings(config, known), revising)
        if outcome and (outcome.pause or outcome.run.state.finished):
            return outcome
        known, file = _find_run_and_plan(caller, request)
    is_new = needs_new_run(known, file)
    config = with_kept_settings(config, None if is_new else known)
    if (options := request.options(config, file)).only and not file.plan.guessed:
        chosen_tasks(_synced_in_memory(caller, request, known, file, ignore).state, options)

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
        take_over_checkout(repository, run)
        sync_plan(run, repository, file, request.accept_plan, request.redo)
        if not (run.state.tasks.preflight or run.state.work.opened or run.state.finished):
            note_planners_answers(caller, run, file.path)
            note_left_over(repository, run)
        run.take_messages()
        _note_request(caller, run, request)
        _reconsider_verdict(run, config)
        if not run.state.finished:
            note_settings(run, config, caller.warn)
        watch, current = PlanWatch(repository, file.path, run), file
        while not run.state.finished:
            require_own_branch(repository, run)
            with suppress(ForeignCommits):  # it is raised again below, or taken in
                drive(run, request.options(config, current), watch.is_edited)
            run.take_messages()
            require_own_branch(repository, run)
            if watch.is_edited():
                sync_plan(run, repository, current := watch.read(), accept=False, redo=())
        if in_place and (advice := install_advice(repository.git, run.state.base, run.state.tip)):
            caller.warn(advice)

    with locked(paths, known) as run:
        if start:
            start.begin(run)
        elif paths.owner != plan_owner(repository, file.path):
            follow_rename(run, repository, file.path)
        if run.state.started.queued:  # it is run alone, before its queue got to it
            base = repository.git.commit_of(request.base or "HEAD")
            take_turn(run, repository, base, repository.current_branch())
        return run_to_outcome(caller, run, config, work)


def _note_request(caller: Caller, run: LockedRun, request: RunRequest) -> None:
    if request.adopt:
        adopt(caller, run)
    require_own_branch(caller.repository, run)
    if request.work:
        note_request(caller.repository, run, request.work)
    user = run.state.user
    if passed := user.checkpoints if request.no_checkpoints else user.paused_at * request.approves:
        run.note_numbered("approved", CheckpointPassed(tasks=passed))


def _reconsider_verdict(run: LockedRun, config: Config) -> None:
    """New checks have to run, and what failed may pass once the program is started otherwise."""
    state = run.state
    if not state.work.final:
        return
    is_accepted = state.finished and state.finished.accepted
    if not is_accepted and state.configured.environment not in ("", config.environment):
        outdated = FinalReviewOutdated(why="changed `setup`, `copy` or `services`")
        run.note_numbered("environment", outdated)
    elif state.finished and {*config.checks} - {*state.checks.commands}:
        run.note_numbered("checks-added", ChecksAdded())


def dry_run(caller: Caller, request: RunRequest) -> DryRun:
    """Syncs the plan as a run would, in memory, and lists what is then left to do."""
    repository = caller.repository
    known, file = _find_run_and_plan(caller, request)
    config, run = caller.config(), _synced_in_memory(caller, request, known, file, caller.warn)
    config = with_kept_settings(config, None if needs_new_run(known, file) else known)
    if warning := budget_warning(repository, config):
        caller.warn(warning)
    if run.state.tasks.awaits_reading:
        caller.warn(f"{file.path} is in no fixed format, so pre-flight may find other tasks in it")
    chosen = chosen_tasks(run.state, request.options(config, file))
    past = (other.state for other in past_runs(repository) if other.state.started.kind.has_tasks)
    return dry_run_of(run.state, config, chosen, list(islice(past, _RUNS_FOR_AN_ESTIMATE)))


def _synced_in_memory(
    caller: Caller, request: RunRequest, known: Run, file: PlanFile, warn: Warn
) -> UnsavedRun:
    repository, waiting = caller.repository, inbox.waiting(known.paths)
    base = repository.resolve(request.base) if request.base else repository.git.commit_of("HEAD")
    if needs_new_run(known, file):
        run, source = UnsavedRun(Run(known.paths, Contents())), repository.recorded_name(file.path)
        ledger = None if known.entries else read_foreign_ledger(repository, source)
        imports = ledger and run.blobs.put(ledger)
        run.note(
            "started", Started(workflow="run", source=source, base=base or "", imports=imports)
        )
    else:
        run = UnsavedRun(Run(known.paths))
    try:
        sync_plan(run, repository, file, request.accept_plan, request.redo)
    except PlanChanged:
        warn(f"{file.path} changed under this run; this is what --accept-plan would do")
        sync_plan(run, repository, file, True, request.redo)
    run.take(waiting)
    return run


def look_up(caller: Caller, request: RunRequest) -> tuple[Run, PlanFile, RunStart | None]:
    """Validates a plan and creates nothing. The start is None if the run is there to resume."""
    known, file = _find_run_and_plan(caller, request)
    is_new = needs_new_run(known, file)
    return known, file, _survey(caller, request, file, first=not known.entries) if is_new else None


def _find_run_and_plan(caller: Caller, request: RunRequest) -> tuple[Run, PlanFile]:
    """A plan that has gone is read from its run's record, and one that has moved is recognised."""
    repository, plan = caller.repository, caller.cwd / request.plan
    known, root = Run(paths_for_plan(repository, plan, claim=False)), repository.root
    if known.state.plan.tasks and not _user_has(root, plan):
        caller.warn(f"there is no {plan} any more; the run goes on from its own copy")
        file = PlanFile.as_recorded(plan, known)
    else:
        file = PlanFile.read(plan, root, known)
    if not known.entries and (renamed := renamed_run(repository, file.plan)):
        if _user_has(root, old := repository.recorded_file(renamed.state.started.source)):
            plan = old  # an agent moved it, and may have edited it too
        known, file = renamed, PlanFile.read(plan, root, renamed)
    for id in request.redo:
        file.require_task(id)
    return known, file


def _user_has(root: Path, plan: Path) -> bool:
    """Whether the file exists, or only an agent has removed it."""
    return RuleFiles(root).users_version(plan).exists()


def _choose_engine(caller: Caller, config: Config, in_place: bool, is_new: bool) -> temporal.Drive:
    if config.engine == "temporal":
        return temporal.prepare(caller, config, in_place, is_new)
    runtime = load_runtime(caller, config, RUN_ROLES)
    return lambda run, options, inputs_changed: run_flow(
        caller, run, runtime, partial(run_plan, options=options), inputs_changed
    )


def _survey(caller: Caller, request: RunRequest, file: PlanFile, first: bool) -> RunStart:
    start = RunStart.survey(caller.repository, file, request.base, request.in_place, first)
    for problem in file.warnings:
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
