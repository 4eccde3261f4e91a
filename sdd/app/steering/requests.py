"""Hands a fix or a sync to a run: through the inbox if the run is live, or else by resuming it."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.records.find import find_plan_run
from sdd.app.runs.adopt import pin_request
from sdd.app.runs.run import RunRequest, start_or_resume
from sdd.app.session.lifecycle import RunOutcome
from sdd.app.steering.messages import MessageResult, deliver, with_waiting_messages
from sdd.domain.facts import Requested
from sdd.domain.text import count
from sdd.store import inbox
from sdd.store.paths import RunPaths
from sdd.store.run import Run, RunHeld
from sdd.views.surroundings import is_live

_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 30


def run_to_change(caller: Caller, plan: Path) -> Run:
    """The run as it will be once it has read its inbox, so that nothing is asked for twice."""
    return with_waiting_messages(find_plan_run(caller.repository, plan, caller.warn).paths)


def submit(
    caller: Caller, run: Run, request: RunRequest, work: Requested | None
) -> RunOutcome | MessageResult:
    """`work` is None if the run has been asked for all of it already."""
    repository, paths = caller.repository, run.paths
    plan = repository.recorded_file(run.state.started.source)
    resuming = replace(request, plan=plan, approves=False)
    if not is_live(run):
        with suppress(RunHeld):  # another command has come between
            return start_or_resume(caller, replace(resuming, work=work))
    if not work:
        return MessageResult(paths.name, False, True, "The run is live, and has nothing new to do.")

    pin_request(repository, paths, work)
    message = inbox.leave(paths, work)
    if not _stays_live(caller, paths, message):
        with suppress(RunHeld):
            return start_or_resume(caller, resuming)
    has_settings = any(value not in (None, ()) for value in caller.settings.values())
    if has_settings or request != RunRequest(request.plan):
        caller.warn("a live run keeps the settings and options that it was started with")
    what = (
        f"merge in {work.target}" if work.commit else f"fix {count(len(work.findings), 'finding')}"
    )
    said = f"The run will {what} after the work in progress; `sdd status` shows the result."
    if message.exists():
        said += " It has not read this yet. If it ends first, `sdd run` does that."
    return MessageResult(paths.name, True, True, said)


def _stays_live(caller: Caller, paths: RunPaths, message: Path) -> bool:
    """Waits until the message is recorded: a run that is ending has had its last look."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        is_recorded = not message.exists()
        if not deliver(caller, paths, None):
            return False
        if is_recorded or time.monotonic() > deadline:
            return True
        time.sleep(_POLL_SECONDS)
