"""`sdd do`: one task in the user's checkout, judged by a rubric."""

from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.inputs import require_text
from sdd.app.session.lifecycle import RunOutcome
from sdd.app.work.checkout_run import CheckoutRequest, CheckoutRun
from sdd.config.flags import Flag
from sdd.domain.errors import UsageError
from sdd.domain.frozen import digest
from sdd.domain.workflows import roles_of
from sdd.flows.do import do_task
from sdd.git.repository import Repository
from sdd.store.run import LockedRun, Run

ROLES = roles_of("do")


def do(
    caller: Caller,
    task: str | None,
    strict: Annotated[bool, Flag("Accept nothing under a score of 4.")] = False,
    feedback: Annotated[str | None, Flag("Reopen the last task, one tier up.", "TEXT")] = None,
) -> RunOutcome:
    """With `feedback` and no `task`, reopens the last task."""
    repository = caller.repository
    if feedback is not None:
        feedback = require_text(feedback, "feedback")
    text = _last_task(repository) if feedback and task is None else require_text(task or "", "task")
    checkout = CheckoutRun(caller, caller.config(), ROLES)
    request = CheckoutRequest("do", digest(text), source=text, text=text)
    known = checkout.latest(request)
    if feedback and not known:
        raise UsageError(
            "this task has not been done here, so there is nothing to give feedback on"
        )
    is_current = bool(known and checkout.is_current(known) and not (strict and _scored_low(known)))

    def work(run: LockedRun) -> None:
        given = run.state.feedback
        if feedback and not (is_current and given and given[-1].text == feedback):
            checkout.note_feedback(run, feedback)
        if not run.state.finished:
            checkout.run_to_verdict(run, lambda ctx: do_task(ctx, checkout.options, strict))

    return checkout.start_or_resume(request, known if is_current or feedback else None, work)


def _scored_low(run: Run) -> bool:
    """Whether the last attempt was accepted with a score that --strict would refuse."""
    return any(judged.loop.verdict == "ACCEPTED" for judged in run.state.attempts()[-1:])


def _last_task(repository: Repository) -> str:
    here = filter(repository.index.is_here, repository.index.all())
    found = [paths for paths in here if paths.owner.kind == "do" and paths.journal.exists()]
    for run in map(Run, sorted(found, key=lambda paths: -paths.journal.stat().st_mtime_ns)):
        if run.entries and run.state.started.brief:
            return run.blobs.get(run.state.started.brief.blob)
    raise UsageError("there is no task to give feedback on; run `sdd do TASK` first")
