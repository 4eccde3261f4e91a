from typing import Any

import click

from sdd.cli.errand import Errand, Request, read_task, require_text
from sdd.cli.options import dispatch_options
from sdd.cli.runs import current_repository
from sdd.cli.settings import load_config
from sdd.domain.errors import UsageError
from sdd.domain.model import digest
from sdd.domain.roles import Role
from sdd.effects.repository import Repository
from sdd.flows.do import do_task
from sdd.store.run import Run
from sdd.views.summary import attempts

ROLES: tuple[Role, ...] = ("triage", "meta-judge", "implementer", "judge", "arbiter")


@click.command("do")
@click.argument("task", required=False)
@click.option("--strict", is_flag=True, help="Accept nothing under a score of 4.")
@click.option("--feedback", metavar="TEXT", help="Reopen the last task, one tier up.")
@dispatch_options
def command(
    task: str | None, strict: bool, feedback: str | None, as_json: bool, **flags: Any
) -> None:
    """Do TASK in this checkout, have it judged, and leave it uncommitted.

    TASK is text, @FILE, or - for stdin.
    """
    repository = current_repository()
    if feedback is not None:
        feedback = require_text(feedback, "feedback")
    text = _last_task(repository) if feedback and task is None else read_task(task)
    config = load_config(repository.root, flags)
    errand = Errand(repository, config, ROLES, as_json)
    request = Request("do", digest(text), source=text, text=text)
    known = errand.latest(request)
    if feedback and not known:
        raise UsageError(
            "this task has not been done here, so there is nothing to give feedback on"
        )
    current = known is not None and errand.is_current(known)
    if (
        known
        and strict
        and any(p.standing.verdict == "ACCEPTED" for p in attempts(known.state)[-1:])
    ):
        current = False

    with errand.open(request, known if current or feedback else None) as run:
        said = run.state.feedback
        if feedback and not (current and said and said[-1].text == feedback):
            run.note(f"feedback-{len(said) + 1}", errand.reopening(run, feedback))
        if not run.state.finished:
            errand.conclude(run, lambda ctx: do_task(ctx, errand.terms, strict))


def _last_task(repository: Repository) -> str:
    here = filter(repository.places.is_here, repository.places.all())
    places = [place for place in here if place.owner.startswith("do:") and place.journal.exists()]
    for run in map(Run, sorted(places, key=lambda place: -place.journal.stat().st_mtime_ns)):
        if run.entries and run.state.started.brief:
            return run.blobs.get(run.state.started.brief.blob)
    raise UsageError("there is no task to give feedback on; run `sdd do TASK` first")
