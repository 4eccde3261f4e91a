"""Decides whether a command's ending calls for a notification, and words it."""

from sdd.app.caller import Caller
from sdd.config.settings import Config
from sdd.domain.errors import Paused, SddError
from sdd.domain.text import count, one_line, printable, without_escapes
from sdd.effects.notify import Event, Message, send
from sdd.store.run import LockedRun
from sdd.system.secrets import mask
from sdd.views.queue import QueueResult
from sdd.views.run_result import in_words
from sdd.views.summary import Summary, summary_of

_EVENTS: dict[str, Event] = {
    "complete": "accepted",
    "failed": "failed",
    "paused": "paused",
    "error": "error",
}


def notify(caller: Caller, run: LockedRun, config: Config, error: SddError | None) -> None:
    if (config.notify or config.notify_command) and (ending := _new_ending(run, error)):
        root = caller.repository.root
        for problem in send(_message(summary_of(run), ending, error, root.name), config, root):
            caller.warn(problem)


def notify_of_queue(caller: Caller, config: Config, queue: QueueResult) -> None:
    if not (config.notify or config.notify_command):
        return
    root, event = caller.repository.root, _EVENTS[queue.state]
    plans = (
        one_line(mask(f"{e.plan}: {e.outcome}{f'; {e.reason}' if e.reason else ''}"), 300)
        for e in queue.plans
    )
    behind = (one_line(entry.behind) for entry in queue.plans if entry.behind)
    lines = (*plans, *behind, f"Spent: {queue.spend}.", "See: sdd status")
    names = " ".join(entry.run.name for entry in queue.plans)
    title = one_line(f"sdd: {queue.tally} ({root.name})")
    for problem in send(Message(event, names, title, printable("\n".join(lines))), config, root):
        caller.warn(problem)


def _new_ending(run: LockedRun, error: SddError | None) -> str | None:
    """An ending or a pause that was there before this command is not reported again."""
    added, finished = run.entries[run.inherited :], run.state.finished
    if finished and any(entry.fact is finished for entry in added):
        return "complete" if finished.accepted else "failed"
    if isinstance(error, Paused):
        return "paused" if added else None
    return "error" if error else None


def _message(run: Summary, ending: str, error: SddError | None, repository: str) -> Message:
    words = "stopped by an error" if ending == "error" else in_words(ending)
    title = one_line(f"sdd: {one_line(run.source, 80)} {words} ({repository})")
    if ending in ("complete", "failed"):
        still_open = (without_escapes(finding.in_full) for finding in run.open[:5])
        lines = [run.headline, *(f"Open: {one_line(text, 240)}" for text in still_open)]
        lines += (f"Before release: {one_line(step, 240)}" for step in run.before_release[:5])
    else:
        lines = [mask(str(error))[:1500]]
        if run.tasks:
            lines.append(f"{run.progress} tasks done.")
    lines.append(f"{count(len(run.rulings), 'ruling')}, {run.spend} spent.")
    lines.append(f"See: sdd status {run.name}")
    return Message(_EVENTS[ending], run.name, title, printable("\n".join(lines)))
