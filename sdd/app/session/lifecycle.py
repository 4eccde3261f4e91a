"""What every workflow does before and after its flow: load the runtime, and record the ending."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace

from sdd.app.caller import Caller
from sdd.app.errors import explaining_os_errors, pausing_on_bugs
from sdd.app.records.signing import sign_record
from sdd.app.session.budget_warning import budget_line
from sdd.app.session.command_record import note_ending, note_start
from sdd.app.session.notifications import notify
from sdd.backends.table import backend_spec
from sdd.config.rule_files import CONFIG, RuleFiles
from sdd.config.settings import Config
from sdd.domain.errors import Paused, SddError, UsageError
from sdd.domain.roles import Role
from sdd.domain.verdict import verdict
from sdd.effects.checkouts.pool import remove_pool
from sdd.effects.runtime import Runtime
from sdd.engines.local import LocalEngine
from sdd.flows.context import Context
from sdd.git.command import GitError
from sdd.git.repository import Repository
from sdd.store.run import LockedRun, Run
from sdd.system.servers import servers_in
from sdd.views.draft import DraftSummary
from sdd.views.run_result import RunResult
from sdd.views.summary import Summary, summary_of


@dataclass(frozen=True)
class RunOutcome:
    """How a command that dispatches left its run."""

    run: Run
    pause: SddError | None = None
    """Why the run stopped before its end. The same command resumes it."""
    draft: DraftSummary | None = None
    """The plan that the command wrote, with more than the record says of it."""

    def summary(self) -> Summary:
        summary = summary_of(self.run)
        if self.draft:
            summary = replace(summary, draft=self.draft)
        if not self.pause:
            return summary
        # A workflow that cannot be reached may still be running.
        state = "running" if self.run.paths.temporal_file.exists() else "paused"
        return replace(summary, state=state, paused_because=str(self.pause))

    def result(self) -> RunResult:
        return self.summary().result()


def load_runtime(caller: Caller, config: Config, roles: Iterable[Role]) -> Runtime:
    """Also warns of what may surprise the user."""
    repository = caller.repository
    runtime = Runtime.load(config, roles, repository)
    for server in servers_in(repository.root):
        caller.warn(
            f"{server.name} (process {server.pid}) was started in your checkout and listens on "
            f"port {server.port}. A check that connects there tests your files; stop it if one does"
        )
    for name in runtime.backends:
        if warning := backend_spec(name, config.agent_command).warning:
            caller.warn(warning)
    if overridden := runtime.router.overridden_models():
        caller.warn(
            f"the model {config.model} is set for every role, so it replaces "
            f"{', '.join(overridden)}. To keep a role's own, drop --model or the `model` setting, "
            "and name the others under [roles] or [models]"
        )
    for run, name in RuleFiles(repository.root).undone():
        caller.warn(
            f"an agent of the run {run} changed {name}, so sdd goes by your version; "
            f"`sdd finish {run} --keep` lets the agent's count"
        )
    return runtime


def run_flow(
    caller: Caller,
    run: LockedRun,
    runtime: Runtime,
    flow: Callable[[Context], Awaitable[None]],
    inputs_changed: Callable[[], bool] = lambda: False,
) -> None:
    """On the local engine."""
    runtime = replace(runtime, before_dispatch=caller.before_dispatch)
    with caller.progress(run) as progress:
        progress.say(budget_line(run.state, runtime.config, runtime.router))
        caller.run(LocalEngine(run, caller.repository, runtime, progress, inputs_changed).run(flow))


def run_to_outcome(
    caller: Caller, run: LockedRun, config: Config, work: Callable[[], None]
) -> RunOutcome:
    """Does `work`, records a pause and sends the notifications. Raises what exits 2."""
    ended_before = run.state.finished
    error: SddError | None = None
    caller.watch(run)
    _warn_of_unread_configs(caller, run)
    note_start(caller.repository, run)
    try:
        with explaining_os_errors(), pausing_on_bugs():
            work()
            _close(caller.repository, run, config)
    except GitError as caught:
        error = _lost_commits(caller.repository, run) or caught
    except SddError as caught:
        error = caught
    except KeyboardInterrupt as interrupt:
        note_ending(run, interrupt)
        raise
    note_ending(run, error)
    if run.state.finished and not error:
        sign_record(caller.repository.git, run, caller.warn)
    if caller.reports_endings:
        if not error and ended_before and run.state.finished is ended_before:
            caller.warn("this run had already finished, so nothing was done; here is how it ended")
        notify(caller, run, config, error)
    if error and error.exit_code != Paused.exit_code:
        raise error
    return RunOutcome(run, error)


def _warn_of_unread_configs(caller: Caller, run: Run) -> None:
    """Those between the repository's root and the current folder, or the plan or ticket."""
    root, started = caller.repository.root, run.state.started
    inputs = (started.source,) if started.kind.has_tasks else started.inputs
    files = (caller.repository.folder / CONFIG, *(root / name for name in inputs))
    for folder in sorted({folder for file in files for folder in file.parents}):
        if root in folder.parents and (folder / CONFIG).exists():
            caller.warn(f"{folder / CONFIG} is not read; move it to {root / CONFIG}")


def _lost_commits(repository: Repository, run: Run) -> UsageError | None:
    state = run.state
    needed = (
        state.tip,
        *(
            state.work.loop_of(item).head
            for item in state.work.opened
            if state.work.is_current(item)
        ),
    )
    if lost := [commit for commit in needed if not repository.git.commit_of(commit)]:
        return UsageError(
            f"the run needs the commit {lost[0][:7]}, which is gone, as after {run.paths.refs} is "
            f"deleted and pruned. To start again, `sdd finish {run.paths.name} --discard` first."
        )
    return None


def _close(repository: Repository, run: LockedRun, config: Config) -> None:
    ended = run.state.finished
    if ended and "require_green" in config.model_fields_set:  # it may have changed since then
        now = verdict(run.state, config.require_green)
        if now.accepted != ended.accepted:
            headline = ended.headline and f"Verdict: {'' if now.accepted else 'not '}accepted."
            again = now.replace(headline=headline, files=ended.files)
            run.note(f"finished-{run.state.commands.verdicts}", again)
    remove_pool(repository, run.paths)
