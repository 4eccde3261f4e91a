"""Decides whether a command's ending calls for a notification, and words it."""

from sdd.app.caller import Caller
from sdd.config.settings import Config
from sdd.domain.errors import Paused, SddError
from sdd.domain.text import count, one_line, printable
from sdd.effects.notify import Event, Message, send
from sdd.git.repository import Repository
from sdd.store.run import LockedRun, Run
from sdd.system.environment import redact
from sdd.views import closing, costs, queue

_HEADLINES = {
    "accepted": "accepted",
    "failed": "not accepted",
    "paused": "paused",
    "error": "stopped by an error",
}
_QUEUE_EVENTS: dict[str, Event] = {
    "complete": "accepted",
    "failed": "failed",
    "paused": "paused",
    "error": "error",
}


def notify(caller: Caller, run: LockedRun, config: Config, error: SddError | None) -> None:
    if (config.notify or config.notify_command) and (event := _event(run, error)):
        repository = caller.repository
        for problem in send(_message(run, repository, *event), config, repository.root):
            caller.warn(problem)


def notify_of_queue(caller: Caller, config: Config, result: queue.QueueResult) -> None:
    if not (config.notify or config.notify_command):
        return
    root, event = caller.repository.root, _QUEUE_EVENTS[result.state]
    plans = (
        one_line(redact(f"{e.plan}: {queue.verdict(e)}{f'; {e.reason}' if e.reason else ''}"), 300)
        for e in result.plans
    )
    behind = (one_line(entry.behind) for entry in result.plans if entry.behind)
    lines = (*plans, *behind, f"Spent: {queue.spend(result)}.", "See: sdd status")
    names = " ".join(entry.run.name for entry in result.plans)
    title = one_line(f"sdd: {queue.tally(result)} ({root.name})")
    for problem in send(Message(event, names, title, printable("\n".join(lines))), config, root):
        caller.warn(problem)


def _event(run: LockedRun, error: SddError | None) -> tuple[Event, str] | None:
    """An ending or a pause that was there before this command is not reported again."""
    added, finished = run.entries[run.inherited :], run.state.finished
    if finished and any(entry.fact is finished for entry in added):
        still_open = "\n".join(f"Open: {finding.in_short}" for finding in finished.open[:5])
        return "accepted" if finished.accepted else "failed", still_open
    if isinstance(error, Paused):
        return ("paused", str(error)) if added else None
    return ("error", str(error)) if error else None


def _message(run: Run, repository: Repository, event: Event, detail: str) -> Message:
    state = run.state
    title = (
        f"sdd: {one_line(state.started.source, 80)} {_HEADLINES[event]} ({repository.root.name})"
    )
    figures = [f"{closing.tasks_done(state)} tasks done"] * bool(state.plan.tasks)
    figures += [count(len(state.rulings_in_force()), "ruling"), f"{costs.spend(state)} spent"]
    lines = (redact(detail)[:1500], f"{', '.join(figures)}.", f"See: sdd status {run.paths.name}")
    return Message(
        event, run.paths.name, one_line(title), printable("\n".join(filter(None, lines)))
    )
