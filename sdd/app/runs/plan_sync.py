"""Takes a plan file into a run: at the start, and again whenever it has been edited."""

import difflib
from collections.abc import Sequence
from itertools import takewhile

from sdd.app.records.ledger_import import LedgerImport
from sdd.app.runs.plan_file import PlanFile
from sdd.domain.errors import Paused
from sdd.domain.facts import REDO, Finished, PlanRead, Reopened
from sdd.domain.keys import Key
from sdd.domain.plan_revision import PlanRevision, edited_and_removed, is_another_plan
from sdd.domain.plan_snapshot import NO_PLAN
from sdd.git.repository import Repository
from sdd.store.run import Run, WritableRun

_DIFF_LINES = 200


class PlanChanged(Paused):
    """The plan was edited under work that has started, and the user must agree to go on."""


def needs_new_run(known: Run, file: PlanFile) -> bool:
    state = known.state
    return not known.entries or bool(state.finished and is_another_plan(state.plan, file.plan))


def sync_plan(
    run: WritableRun, repository: Repository, file: PlanFile, accept: bool, redo: Sequence[str]
) -> None:
    state = run.state
    if state.plan is NO_PLAN and state.started.imports:
        reader = LedgerImport(repository, state.started.base, file.plan.by_id)
        for number, fact in enumerate(reader.facts(run.blobs.get(state.started.imports))):
            run.note(f"import-{number}", fact)

    revision = PlanRevision()
    if file.plan != state.plan:
        if state.plan is not NO_PLAN:
            revision = PlanRevision.between(state, file.plan)
        if (
            revision.needs_consent
            and not accept
            and not (redo and set(revision.changed) <= {*redo})
        ):
            raise PlanChanged(_consent_needed(run, file, revision))
        _adopt(run, file, revision)
    for id in redo:
        if _is_to_be_redone(run, id, id in revision.changed):
            _reopen(run, id, REDO)


def _adopt(run: WritableRun, file: PlanFile, revision: PlanRevision) -> None:
    for text in file.texts.values():
        run.blobs.put(text)
    renamed = {old: new for old, new in revision.moved.items() if old in run.state.tasks.completed}
    for id in revision.replaced:
        if id not in renamed:
            _reopen(run, id, "the plan no longer has it under this number")
    read = PlanRead(plan=file.plan, accepted=bool(revision.needs_consent), renamed=renamed)
    # Before pre-flight or a ruling, nothing went by the old text.
    if run.state.tasks.preflight or run.state.rulings.all:
        edited, removed = edited_and_removed(run.state, file.plan)
        read = read.replace(edited=edited, removed=removed)
    run.note_numbered("plan", read)


def _is_to_be_redone(run: WritableRun, id: str, changed: bool) -> bool:
    """Until the run ends, the same command resumes a --redo and does not start it over."""
    state = run.state
    since_the_end = takewhile(lambda fact: not isinstance(fact, Finished), run.latest_first())
    is_new = changed or not any(
        isinstance(fact, Reopened) and fact.why == REDO and id in fact.tasks
        for fact in since_the_end
    )
    if id not in state.work.underway:
        began_early = any(id in early.tasks for early in state.work.started_early.values())
        is_settled = id in state.tasks.completed or state.tasks.is_skipped(state.plan.by_id[id])
        return is_new and (is_settled or began_early)
    work_item = state.work.underway[id].work_item
    stuck = any(
        state.work.loop_of(key).leftover for key in state.work.opened if Key(key).root == work_item
    )
    return work_item not in state.work.landed and (is_new or stuck)


def _reopen(run: WritableRun, id: str, why: str) -> None:
    batch = run.state.work.underway[id].tasks if id in run.state.work.underway else (id,)
    run.note_numbered("reopened", Reopened(tasks=batch, why=why))


def _consent_needed(run: WritableRun, file: PlanFile, revision: PlanRevision) -> str:
    old, new = run.blobs.get(run.state.plan.text.blob), file.texts[file.plan.text.blob]
    diff = list(
        difflib.unified_diff(old.split("\n"), new.split("\n"), "as run", "now", lineterm="")
    )
    more = [f"(and {len(diff) - _DIFF_LINES} more lines)"] if len(diff) > _DIFF_LINES else []
    return "\n".join(
        (
            f"{file.path} changed under this run: {', '.join(revision.needs_consent)}. Go on with "
            "--accept-plan, which keeps finished work, or do a task again with --redo ID.",
            *diff[:_DIFF_LINES],
            *more,
        )
    )
