"""`sdd steer`, `pause`, `skip` and `overrule`: leave a message for a run, live or not."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.inputs import require_text
from sdd.app.records.find import NoSuchRun, find_paths, paths_for_plan, up_to_date
from sdd.app.runs.plan_file import PlanFile
from sdd.app.runs.plan_sync import needs_new_run
from sdd.app.session.command_record import user_name
from sdd.config.flags import Flag
from sdd.domain.errors import UsageError
from sdd.domain.facts import Fact, Overruled, PauseRequested, SentByUser, SkipRequested, Steered
from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.text import one_line
from sdd.domain.workflows import WorkflowName
from sdd.store import inbox
from sdd.store.journal import Contents
from sdd.store.paths import RunPaths
from sdd.store.run import Run, RunHeld, UnsavedRun, locked

MAX_MESSAGE_CHARACTERS = 20_000


@dataclass(frozen=True)
class MessageResult:
    name: str
    recorded: bool
    """False if the message would have changed nothing."""
    live: bool
    """A process or a workflow is at work on the run, and acts on the message."""
    detail: str
    workflow: WorkflowName = "run"
    """The command that goes on with the run."""


def steer(
    caller: Caller,
    plan: Path,
    text: str,
    task: Annotated[str | None, Flag("Only for this task.  [default: the whole run]", "ID")] = None,
) -> MessageResult:
    text, to = message_text(text), _Recipient.find(caller, plan)
    state, fact = to.run.state, Steered(text=text)
    if task:
        found = to.task(task)
        fact = fact.replace(tasks=(found.id,), title=found.title)
    if state.finished and not state.started.kind.has_tasks:
        raise UsageError(f"the run {to.run.paths.name} has finished, so no agent would read this")
    said = f"Recorded for the next dispatches of {f'task {task}' if task else 'the run'}."
    if state.finished or (task and to.is_complete(task)):
        said += " That work is done, so to have it changed, use `sdd fix -m`."
    return to.send(fact, said, unless=state.user.instructions[-1:])


def pause(caller: Caller, plan: Path) -> MessageResult:
    to = _Recipient.find(caller, plan).of_a_plan("stop it with Ctrl-C")
    if to.run.state.finished:
        return to.send(None, "The run has finished, so there is nothing to pause.")
    fact = None if to.run.state.user.wants_pause else PauseRequested()
    return to.send(fact, "The run will pause after the tasks in progress.")


def skip(caller: Caller, plan: Path, id: str, reason: str | None) -> MessageResult:
    to = _Recipient.find(caller, plan).of_a_plan("it has no tasks")
    state, task = to.run.state, to.task(id)
    if to.is_complete(id):
        raise UsageError(f"task {id} is complete; to have it undone, use `sdd fix -m`")
    if (opened := state.work.underway.get(id)) and opened.work_item in state.work.landed:
        raise UsageError(
            f"task {id} has passed its review, and only waits to reach the branch. Let it land and "
            "have it undone with `sdd fix -m`, or drop the run with `sdd finish --discard`"
        )
    why = one_line(message_text(reason)) if reason else ""
    fact = SkipRequested(tasks=(id,), title=task.title, reason=why)
    said = f"Task {id} ({task.title}) will be skipped; `sdd run --redo {id}` brings it back."
    later = (t.id for t in to.tasks if id in (t.depends_on or ()) and not to.is_complete(t.id))
    if dependents := ", ".join(later):
        said += f" What depends on it still runs: task {dependents}."
    return to.send(fact, said, unless=[state.user.skips.get(id)])


def overrule(caller: Caller, plan: Path, id: str, text: str) -> MessageResult:
    text, to = message_text(text), _Recipient.find(caller, plan)
    remedy = "use `sdd steer`, `sdd plan --feedback` or `sdd do --feedback`"
    state = to.of_a_plan(remedy).run.state
    id = f"R{id}" if id.isdigit() else id.upper()
    if not (ruling := state.rulings.by_id().get(id)):
        known = f"`sdd status {plan}` lists them" if state.rulings.all else "it has made none"
        raise UsageError(f"the run has no ruling {id}; {known}")
    if ruling.setting:
        raise UsageError(f"{id} is a setting, which no agent can change; use {ruling.setting}")
    if state.user.overruled.get(id) == text:
        return to.send(None, f"{id} is overruled already.")
    fact, requests = Overruled(tasks=ruling.named, ruling=id, text=text), set(state.user.requests)
    state.apply(fact)
    said = f"Overruled {id} ({one_line(ruling.what, 200)})."
    if state.user.requests.keys() - requests:
        said += " The work that it touched will be repaired and reviewed."
    if state.tasks.awaits_reading:
        said += " Pre-flight will read the plan again, with your words."
    return to.send(fact, said)


def message_text(text: str) -> str:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise UsageError(
            f"the message is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters; put it in "
            "the plan or in a committed file"
        )
    return require_text(text, "message")


def with_waiting_messages(paths: RunPaths) -> UnsavedRun:
    waiting = inbox.waiting(paths)  # first, or a message could move between the two readings
    run = UnsavedRun(Run(paths))
    run.take(waiting)
    return run


def _with_sender(caller: Caller, fact: Fact | None) -> Fact | None:
    return fact.replace(by=user_name(caller.repository)) if isinstance(fact, SentByUser) else fact


def deliver(caller: Caller, paths: RunPaths, fact: Fact | None) -> bool:
    """Leaves the message, and records it if nobody else will. Returns whether the run is live."""
    if fact := _with_sender(caller, fact):
        inbox.leave(paths, fact)
    if paths.journal.exists() and not Run(paths, Contents()).holder():
        up_to_date(caller.repository, paths, caller.warn)
        with suppress(RunHeld), locked(paths):
            return paths.temporal_file.exists()
    return paths.journal.exists()


@dataclass(frozen=True)
class _Recipient:
    caller: Caller
    run: UnsavedRun
    """A copy to check the message against. It has no entries if the run is yet to start."""
    file: PlanFile | None
    follows: RunPaths | None = None
    """The run of an earlier plan at the same path."""

    @classmethod
    def find(cls, caller: Caller, plan: Path) -> "_Recipient":
        repository, follows = caller.repository, None
        try:
            run = with_waiting_messages(find_paths(repository, plan, caller.warn))
        except NoSuchRun:
            if not (caller.cwd / plan).is_file():
                raise
        else:
            if run.contents.size and run.state.plan.tasks:
                file = _plan_as_edited(caller, run)
                if not needs_new_run(run, file):
                    return cls(caller, run, file)
                plan, follows = file.path, run.paths
            elif run.entries and not run.state.started.kind.has_tasks:
                return cls(caller, run, None)
        file = PlanFile.read(caller.cwd / plan, repository.root)
        paths = paths_for_plan(repository, file.path, claim=False, after=follows)
        return cls(caller, with_waiting_messages(paths), file, follows)

    @property
    def tasks(self) -> tuple[PlannedTask, ...]:
        return self.file.plan.tasks if self.file else ()

    def of_a_plan(self, remedy: str) -> "_Recipient":
        if not self.file:
            name, workflow = self.run.paths.name, self.run.state.started.workflow
            raise UsageError(f"{name} is a run of `sdd {workflow}`, not of a plan; {remedy}")
        return self

    def task(self, id: str) -> PlannedTask:
        file = self.of_a_plan("it has no tasks").file
        assert file
        return file.require_task(id)

    def is_complete(self, id: str) -> bool:
        """`id` is the task's number in the file, which the run may not have read yet."""
        state = self.run.state
        namesakes = [task.id for task in state.plan.by_title.get(self.task(id).title, ())]
        return (id if id in namesakes else next(iter(namesakes), "")) in state.tasks.completed

    def send(self, fact: Fact | None, said: str, unless: Container[object] = ()) -> MessageResult:
        """`unless` holds the recorded messages that this one may only be repeating."""
        paths = self.run.paths
        if _with_sender(self.caller, fact) in unless:
            fact = None
        if self.file and not (paths.folder / "owner").exists():
            repository = self.caller.repository
            paths = paths_for_plan(repository, self.file.path, claim=True, after=self.follows)
        is_live = deliver(self.caller, paths, fact)
        workflow = "run" if self.file else self.run.state.started.workflow
        return MessageResult(paths.name, bool(fact), is_live, said, workflow)


def _plan_as_edited(caller: Caller, run: Run) -> PlanFile:
    """The plan with the task numbers that the user sees."""
    repository, started = caller.repository, run.state.started
    path = repository.recorded_file(started.source)
    if repository.current_branch() == started.user_branch:
        with suppress(UsageError):
            return PlanFile.read(path, repository.root, run)
    return PlanFile.as_recorded(path, run)
