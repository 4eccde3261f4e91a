"""Starts, follows and cancels a run on Temporal. Its SDK is imported only when one is there."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from sdd.app.caller import Caller
from sdd.app.records.find import paths_for_plan
from sdd.app.records.temporal import WarningsOnly, catch_up, refresh
from sdd.app.runs.adopt import require_own_branch
from sdd.app.runs.plan_file import PlanFile
from sdd.app.runs.plan_watch import PlanWatch
from sdd.app.session.budget_warning import budget_line
from sdd.app.session.lifecycle import RunOutcome, run_to_outcome
from sdd.config.settings import Config
from sdd.domain.errors import NeedsPerson, UsageError
from sdd.domain.run_options import RunOptions
from sdd.domain.workflows import RUN_ROLES
from sdd.effects.agents.model_router import ModelRouter
from sdd.effects.checks.user_trial import UserTrial
from sdd.effects.reporting import Progress
from sdd.effects.shell import Shell, check_argv
from sdd.git.repository import Repository
from sdd.store.paths import RunPaths
from sdd.store.run import LockedRun, Run, locked
from sdd.system.extras import require_extra

if TYPE_CHECKING:
    from sdd.engines.temporal.messages import WorkflowResult

_SHORTEST_TIMEOUT = 3

Drive: TypeAlias = Callable[[LockedRun, RunOptions, Callable[[], bool]], None]
"""Runs the flow on an engine. The function tells whether the run's inputs have changed."""


def prepare(caller: Caller, config: Config, in_place: bool, is_new: bool) -> Drive:
    """Refuses what cannot work on Temporal, and returns the function that drives the run."""
    if in_place:
        raise UsageError(
            "workers cannot commit in this checkout; drop --in-place, or use --engine local"
        )
    if config.backend_object:
        raise UsageError("a backend object cannot be sent to workers; pass it to `sdd.worker`")
    if config.worker_timeout < _SHORTEST_TIMEOUT:
        raise UsageError(f"no worker can keep a worker_timeout under {_SHORTEST_TIMEOUT}; raise it")
    require_extra("temporal")
    if not (remote := config.remote):
        raise UsageError(
            "--engine temporal needs --remote NAME|URL: a git remote that you and the workers can "
            "push to. Commits, prompts and reports travel through it, under refs/sdd/."
        )
    from sdd.engines.temporal.launch import launch, require_ready
    from sdd.engines.temporal.remote_store import Remote

    repository = caller.repository
    if is_new:
        caller.run(require_ready(Remote(repository.git, remote), config, caller.warn))

    def drive(run: LockedRun, options: RunOptions, inputs_changed: Callable[[], bool]) -> None:
        async def work(progress: Progress) -> "WorkflowResult | None":
            progress.say(budget_line(run.state, config, ModelRouter(config, RUN_ROLES)))
            passing = await _checks_that_pass_here(run, repository, config, progress)
            client = await launch(
                run,
                Remote(repository.git, remote),
                config,
                progress.say,
                options.replace(users_pass=passing),
            )
            return await client.follow(run, repository, progress, inputs_changed=inputs_changed)

        _follow(caller, run, work)

    return drive


async def _checks_that_pass_here(
    run: LockedRun, repository: Repository, config: Config, progress: Progress
) -> tuple[str, ...]:
    """A worker cannot tell whether a check that fails there passes for the user."""
    state, trial = run.state, UserTrial(repository, Shell.for_run(config))
    passing = list(state.checks.doubted)
    for check in dict.fromkeys(config.checks + state.plan.checks):
        if check not in state.checks.baseline:
            progress.doing(None, f"trying in your checkout: {check}")
            at_root = await trial.passes(check_argv(check), state.tip)
            if at_root or await trial.in_subfolder(check, state.tip, state.started.source):
                passing.append(check)
    return tuple(passing)


def attach(
    caller: Caller, paths: RunPaths, file: PlanFile, config: Config, revising: bool
) -> RunOutcome | None:
    """Follows a live workflow to its end, which may not be the run's. None if it had ended."""
    repository = caller.repository
    with locked(paths) as run:
        if catch_up(run, repository, caller.warn, will_wait=config.engine == "temporal"):
            return None
        if config.engine != "temporal" or revising:
            raise UsageError(
                "this run is going on, on Temporal. Watch it with --engine temporal alone, or stop "
                "it with --cancel and then run this again."
            )
        from sdd.engines.temporal.client import RunClient
        from sdd.engines.temporal.settings import choices_of

        async def follow(progress: Progress) -> "WorkflowResult | None":
            client = await RunClient.open(repository, paths)
            progress.say("attached to the run on Temporal")
            if client.ref.choices != choices_of(config):
                progress.say("it keeps the settings that it has, until you --cancel it")
            edited = PlanWatch(repository, file.path, run).is_edited
            return await client.follow(run, repository, progress, inputs_changed=edited)

        def work() -> None:
            try:
                _follow(caller, run, follow)
            except NeedsPerson:
                if run.state.questions.open():  # or the answer came as the workflow ended
                    raise
            require_own_branch(repository, run)

        return run_to_outcome(caller, run, config, work)


def cancel(caller: Caller, plan: Path) -> Run:
    repository = caller.repository
    paths = paths_for_plan(repository, caller.cwd / plan, claim=False)
    if not paths.temporal_file.exists():
        raise UsageError("this plan has no run on Temporal; stop a local run with Ctrl-C")
    require_extra("temporal")
    from sdd.engines.temporal.client import RunClient

    async def work() -> None:
        await (await RunClient.open(repository, paths)).cancel(WarningsOnly(caller.warn))

    caller.run(work())
    refresh(repository, paths, caller.warn)
    return Run(paths)


def _follow(
    caller: Caller, run: LockedRun, work: Callable[[Progress], Awaitable["WorkflowResult | None"]]
) -> None:
    """Does `work` while showing progress, and raises what stopped the workflow."""
    try:
        with caller.progress(run) as progress:
            result = caller.run(work(progress))
    except KeyboardInterrupt:
        if run.paths.temporal_file.exists():
            remedy = "add --cancel to this command to stop it"
            caller.warn(f"the run goes on, and goes on spending; {remedy}")
        raise
    if result and result.failure:
        raise result.failure.error()
