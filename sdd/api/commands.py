"""The commands that dispatch no agent. `plan` is a plan's path or a run's name."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, overload

from sdd.api.events import OnEvent
from sdd.api.keywords import keywords_of
from sdd.api.threads import StrPath, call
from sdd.app.caller import Caller
from sdd.app.finish import clean as cleaning
from sdd.app.finish import finish as finishing
from sdd.app.finish.squash import SquashMode
from sdd.app.inputs import require_runnable
from sdd.app.inspect import audit as auditing
from sdd.app.inspect import why as origins
from sdd.app.inspect import workspace_files
from sdd.app.inspect.check import check_plan
from sdd.app.inspect.log import LogRequest
from sdd.app.inspect.report import markdown_report, write_reports
from sdd.app.records.find import all_records, find_record
from sdd.app.setup import doctor as diagnosis
from sdd.app.setup import init as initial
from sdd.app.setup import trust as consent
from sdd.app.steering import answer as answers
from sdd.app.steering import messages
from sdd.auditor import Audit
from sdd.config.flags import split
from sdd.store.run import Run
from sdd.views import log as logs
from sdd.views import why as why_view
from sdd.views.plan import PlanSummary, summary_of
from sdd.views.run_result import RunResult
from sdd.views.summary import RunList, result_of


def check(plan: StrPath, *, cwd: StrPath | None = None) -> PlanSummary:
    """Lists a plan's tasks and warnings. Raises UsageError if it cannot be run."""

    def work(caller: Caller) -> PlanSummary:
        checked = check_plan(caller, Path(plan))
        require_runnable(caller.cwd / plan, checked)
        return summary_of(checked)

    return call(work, cwd)


@overload
def status(
    plan: StrPath, *, cwd: StrPath | None = None, on_event: OnEvent | None = None
) -> RunResult: ...
@overload
def status(*, cwd: StrPath | None = None, on_event: OnEvent | None = None) -> RunList: ...
def status(
    plan: StrPath | None = None, *, cwd: StrPath | None = None, on_event: OnEvent | None = None
) -> RunResult | RunList:
    """Where a run stands. Without `plan`, every run."""
    if plan is None:
        return call(lambda c: RunList.of(all_records(c.repository, warn=c.warn)), cwd, on_event)
    return call(lambda caller: result_of(_find(caller, plan)), cwd, on_event)


@overload
def log(
    plan: StrPath | None = None, *, dispatches: Literal[True], **given: Any
) -> logs.DispatchList: ...
@overload
def log(plan: StrPath | None = None, *, dispatch: int, **given: Any) -> logs.DispatchRecord: ...
@overload
def log(plan: StrPath | None = None, **given: Any) -> logs.LedgerLines: ...
@keywords_of(LogRequest)
def log(
    plan: StrPath | None = None,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    **given: Any,
) -> logs.LedgerLines | logs.DispatchList | logs.DispatchRecord:
    """The ledger, the list of dispatches, or one dispatch in full. By default of the latest run."""
    options, settings = split(given, LogRequest)
    asked = LogRequest(_path(plan), **options)
    run = call(asked.find_run, cwd, on_event, settings)
    if asked.dispatch is not None:
        return logs.DispatchDetail(run, asked.dispatch).record()
    if asked.dispatches:
        return logs.DispatchList(logs.dispatches(run, asked.task))
    return logs.LedgerLines.of(run, asked.task, asked.rulings)


@keywords_of(answers.answer)
def answer(
    plan: StrPath,
    text: str,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    **given: Any,
) -> answers.AnswerResult:
    """Records the reply to the question that paused a run."""
    options, settings = split(given, answers.answer)
    return call(lambda c: answers.answer(c, Path(plan), text, **options), cwd, on_event, settings)


@keywords_of(auditing.audit)
def audit(
    plan: StrPath | None = None,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    **given: Any,
) -> Audit:
    """Checks a run's record against git, and that nothing in it has been altered."""
    options, settings = split(given, auditing.audit)
    return call(lambda c: auditing.audit(c, _path(plan), **options), cwd, on_event, settings)


@keywords_of(origins.why)
def why(
    location: str, *, cwd: StrPath | None = None, on_event: OnEvent | None = None, **given: Any
) -> why_view.WhyResult | why_view.NotFromARun:
    """The task, brief, findings and rulings behind `FILE:LINE`."""
    options, settings = split(given, origins.why)
    return call(
        lambda c: why_view.result_of(origins.why(c, location, **options)), cwd, on_event, settings
    )


@dataclass(frozen=True)
class ReportResult:
    path: str | None
    text: str


@keywords_of(write_reports)
def report(
    plan: StrPath | None = None,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    **given: Any,
) -> ReportResult:
    """Writes the report as HTML or, to a .md file, as Markdown. `output="-"` only returns that."""
    options, settings = split(given, write_reports)

    def work(caller: Caller) -> ReportResult:
        if given.get("output") == "-":
            return ReportResult(None, markdown_report(caller, _path(plan)))
        [path] = write_reports(caller, _path(plan), **options)
        return ReportResult(str(path), path.read_text(encoding="utf-8"))

    return call(work, cwd, on_event, settings)


@keywords_of(messages.steer)
def steer(
    plan: StrPath, text: str, *, cwd: StrPath | None = None, **given: Any
) -> messages.MessageResult:
    """Gives `text` to the next dispatches of a task or of the whole run."""
    options, settings = split(given, messages.steer)
    return call(lambda c: messages.steer(c, Path(plan), text, **options), cwd, None, settings)


def pause(plan: StrPath, *, cwd: StrPath | None = None) -> messages.MessageResult:
    """Has the run stop after the tasks in progress."""
    return call(lambda caller: messages.pause(caller, Path(plan)), cwd)


def skip(
    plan: StrPath, task: str | int, reason: str | None = None, *, cwd: StrPath | None = None
) -> messages.MessageResult:
    """Leaves a task out, and drops any unfinished work on it."""
    return call(lambda caller: messages.skip(caller, Path(plan), str(task), reason), cwd)


def overrule(
    plan: StrPath, ruling: str | int, text: str, *, cwd: StrPath | None = None
) -> messages.MessageResult:
    """Replaces a ruling with `text`. The run repairs the finished work that it touched."""
    return call(lambda caller: messages.overrule(caller, Path(plan), str(ruling), text), cwd)


@keywords_of(finishing.FinishRequest)
def finish(
    plan: StrPath,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    yes: bool = True,
    squash: bool | Literal["task"] = False,
    **given: Any,
) -> finishing.FinishResult:
    """Merges, publishes, keeps or discards a run. If a merge fails, `taken` is None."""
    options, settings = split(given, finishing.FinishRequest)
    mode: SquashMode | None = "all" if squash is True else squash or None
    request = finishing.FinishRequest(Path(plan), yes=yes, squash=mode, **options)
    return call(lambda caller: finishing.finish(caller, request), cwd, on_event, settings)


@keywords_of(cleaning.clean)
def clean(
    plan: StrPath | None = None,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    **given: Any,
) -> cleaning.CleanResult:
    """Removes the workspaces and private repositories of finished runs, or of one run."""
    options, settings = split(given, cleaning.clean)
    return call(lambda c: cleaning.clean(c, _path(plan), **options), cwd, on_event, settings)


def init(*, cwd: StrPath | None = None) -> initial.InitResult:
    """Writes a commented config and a starter plan. Files that exist are left as they are."""
    return call(initial.init, cwd)


def trust(*, cwd: StrPath | None = None) -> consent.TrustResult:
    """Accepts the repository's config as it is now."""
    return call(consent.trust, cwd)


@keywords_of(diagnosis.doctor)
def doctor(*, cwd: StrPath | None = None, **given: Any) -> diagnosis.DoctorResult:
    """Finds out whether a run could start. `try_checks` is `sdd doctor --checks`."""
    options, settings = split(given, diagnosis.doctor)
    return call(lambda caller: diagnosis.doctor(caller, **options), cwd, None, settings)


def workspace(plan: StrPath, *, cwd: StrPath | None = None) -> Path:
    """The plan's workspace, which is created if need be."""
    return call(lambda c: workspace_files.workspace_of(c.repository, c.cwd / plan), cwd)


def brief(
    plan: StrPath, task: str | int, outfile: StrPath | None = None, *, cwd: StrPath | None = None
) -> Path:
    """Writes one task's brief, and returns its file."""
    return call(
        lambda c: workspace_files.write_brief(c, Path(plan), str(task), _path(outfile)), cwd
    )


def package(
    plan: StrPath,
    base: str,
    head: str,
    outfile: StrPath | None = None,
    *,
    cwd: StrPath | None = None,
) -> Path:
    """Writes the review package of `base`..`head`, and returns its file."""
    return call(
        lambda c: workspace_files.write_package(c, Path(plan), base, head, _path(outfile)), cwd
    )


def _path(given: StrPath | None) -> Path | None:
    return None if given is None else Path(given)


def _find(caller: Caller, plan: StrPath | None) -> Run:
    return find_record(caller.repository, _path(plan), caller.warn)
