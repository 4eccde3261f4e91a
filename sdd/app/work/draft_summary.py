"""Sets a plan's file beside its run's record: its tasks, its estimate, and who changed what."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.inputs import read_text, runnable_plan
from sdd.app.runs.run import RunRequest, dry_run
from sdd.config.rule_files import RuleFiles
from sdd.domain.errors import UsageError
from sdd.domain.facts import PlanDrafted
from sdd.domain.text import line_diff
from sdd.store.run import Run
from sdd.system.secrets import mask
from sdd.views.draft import DraftSummary, DraftTask


def summarize_draft(caller: Caller, run: Run, file: Path) -> DraftSummary:
    """Raises UsageError if the file is no longer a plan."""
    draft, text = run.state.draft, mask(users_text(caller, file))
    assert draft
    tasks = [DraftTask(task.id, task.title) for task in runnable_plan(file, text).tasks]
    summary = replace(DraftSummary.of(draft), tasks=tasks)
    if run.state.started.workflow == "plan":  # `auto` has other dispatches than `run`
        request = RunRequest(file.absolute(), accept_plan=True)
        with suppress(UsageError):  # the settings may be enough to plan, and not yet to run
            summary = replace(summary, estimate=dry_run(caller, request).estimate)
    if not draft.revises:
        return summary
    before = run.blobs.get(draft.revises.blob)
    others = {"", *last_written(run, before=draft.feedback_taken).splitlines(), *text.splitlines()}
    return replace(
        summary,
        changes=line_diff(before, text),
        changed_edits=[line for line in before.splitlines() if line not in others],
        before=str(run.paths.workspace / draft.revises.file),
    )


def users_text(caller: Caller, file: Path) -> str:
    return read_text(RuleFiles(caller.repository.root).users_version(file), "plan")


def saved_drafts(run: Run) -> list[PlanDrafted]:
    return [draft for draft in run.facts_of(PlanDrafted) if draft.stage == "saved"]


def last_written(run: Run, before: int) -> str:
    """The planner's own text, as it was last saved before that much feedback was taken."""
    drafts = [draft for draft in saved_drafts(run) if draft.feedback_taken < before]
    return run.blobs.get(drafts[-1].plan.blob)
