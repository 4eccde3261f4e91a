"""The commands that dispatch agents. Further keywords are settings, named as in the config."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, overload

from sdd.api.events import OnEvent
from sdd.api.threads import StrPath, asynchronous, call
from sdd.app.caller import Caller
from sdd.app.detach import DetachedRun
from sdd.app.detach import detach as hand_over
from sdd.app.runs import queue, temporal
from sdd.app.runs import run as runs
from sdd.app.runs.worker import serve
from sdd.app.session.lifecycle import RunOutcome
from sdd.app.setup import demo as demos
from sdd.app.steering import fix as fixes
from sdd.app.steering import sync as syncs
from sdd.app.work import do as tasks
from sdd.app.work import planning
from sdd.app.work import review as reviews
from sdd.app.work import ticket as tickets
from sdd.domain.errors import UsageError
from sdd.views.dry_run import DryRun
from sdd.views.queue import QueueDryRun, QueueResult
from sdd.views.run_result import RunList, RunResult, result_of

Plans: TypeAlias = list[str] | list[Path] | list[StrPath] | tuple[StrPath, ...]


@overload
def run(
    plan: StrPath,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    dry_run: Literal[False] = False,
    detach: Literal[False] = False,
    **settings: Any,
) -> RunResult: ...
@overload
def run(plan: StrPath, *, dry_run: Literal[True], **settings: Any) -> DryRun: ...
@overload
def run(plan: StrPath, *, detach: Literal[True], **settings: Any) -> DetachedRun | RunResult: ...
@overload
def run(
    plan: Plans,
    *,
    dry_run: Literal[False] = False,
    detach: Literal[False] = False,
    cancel: Literal[False] = False,
    **settings: Any,
) -> QueueResult: ...
@overload
def run(plan: Plans, *, dry_run: Literal[True], **settings: Any) -> QueueDryRun: ...
@overload
def run(plan: Plans, *, detach: Literal[True], **settings: Any) -> DetachedRun | QueueResult: ...
@overload
def run(plan: Plans, *, cancel: Literal[True], **settings: Any) -> RunList: ...
def run(
    plan: StrPath | Plans,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    base: str | None = None,
    in_place: bool = False,
    redo: str | int | Sequence[str | int] | None = (),
    accept_plan: bool = False,
    only: str | int | Sequence[str | int] | None = (),
    until: str | int | None = None,
    step: bool = False,
    no_checkpoints: bool = False,
    adopt: bool = False,
    dry_run: bool = False,
    cancel: bool = False,
    stack: bool = False,
    detach: bool = False,
    **settings: Any,
) -> RunResult | DryRun | QueueResult | QueueDryRun | RunList | DetachedRun:
    """Implements, checks and reviews every task of a plan, or of each plan in a list.

    The same call resumes a stopped run.
    """
    one = Path(plan) if isinstance(plan, str | PathLike) else Path()
    request = _with_text_ids(
        runs.RunRequest(
            one,
            base,
            in_place,
            accept_plan=accept_plan,
            step=step,
            no_checkpoints=no_checkpoints,
            adopt=adopt,
        ),
        {"redo": redo, "only": only, "until": until},
    )
    if detach and (dry_run or cancel):
        raise UsageError("`dry_run` and `cancel` leave nothing going; drop `detach`")
    if not isinstance(plan, str | PathLike):
        several = queue.QueueRequest(tuple(map(Path, plan)), stack, request)
        return call(lambda c: _queue(c, several, dry_run, cancel, detach), cwd, on_event, settings)

    def work(caller: Caller) -> RunResult | DryRun | DetachedRun:
        if cancel:
            return result_of(temporal.cancel(caller, request.plan))
        if dry_run:
            return runs.dry_run(caller, request)
        return _result(caller, partial(runs.start_or_resume, request=request), detach)

    return call(work, cwd, on_event, settings)


def _with_text_ids(request: runs.RunRequest, given: Mapping[str, object]) -> runs.RunRequest:
    """A program may give a task's id as a number."""
    until = None if given["until"] is None else str(given["until"])
    return replace(request, redo=_several(given["redo"]), only=_several(given["only"]), until=until)


@overload
def fix(
    plan: StrPath,
    findings: str | Sequence[str] = (),
    *,
    detach: Literal[False] = False,
    **options: Any,
) -> RunResult: ...
@overload
def fix(
    plan: StrPath, findings: str | Sequence[str] = (), *, detach: Literal[True], **options: Any
) -> DetachedRun | RunResult: ...
def fix(
    plan: StrPath,
    findings: str | Sequence[str] = (),
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    deferred: bool = False,
    from_pr: bool = False,
    message: str | None = None,
    detach: bool = False,
    **options: Any,
) -> RunResult | DetachedRun:
    """Has findings, a pull request's feedback or `message` acted on, then goes on as `run` does."""
    request, settings = runs.RunRequest.split(Path(plan), options)
    wanted = fixes.FixRequest(_several(findings), deferred, from_pr, message)
    work = partial(fixes.fix, request=_with_text_ids(request, vars(request)), wanted=wanted)
    return call(lambda caller: _result(caller, work, detach), cwd, on_event, settings)


@overload
def sync(plan: StrPath, *, detach: Literal[False] = False, **options: Any) -> RunResult: ...
@overload
def sync(plan: StrPath, *, detach: Literal[True], **options: Any) -> DetachedRun | RunResult: ...
def sync(
    plan: StrPath,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    source: str | None = None,
    detach: bool = False,
    **options: Any,
) -> RunResult | DetachedRun:
    """Merges the target in, then goes on as `run` does. `source` is the command's `--from`."""
    request, settings = runs.RunRequest.split(Path(plan), options)
    work = partial(syncs.sync, request=_with_text_ids(request, vars(request)), source=source)
    return call(lambda caller: _result(caller, work, detach), cwd, on_event, settings)


def _queue(
    caller: Caller, request: queue.QueueRequest, dry_run: bool, cancel: bool, detach: bool
) -> QueueResult | QueueDryRun | RunList | DetachedRun:
    if cancel:
        return RunList.of(queue.cancel_queue(caller, request))
    if dry_run:
        return queue.dry_run_queue(caller, request)
    work = partial(queue.run_queue, request=request)
    return hand_over(caller, work) if detach else work(caller)


def _result(
    caller: Caller, work: Callable[[Caller], RunOutcome], detach: bool
) -> RunResult | DetachedRun:
    ending = hand_over(caller, work) if detach else work(caller)
    return ending.result() if isinstance(ending, RunOutcome) else ending


@overload
def review(*, detach: Literal[False] = False, **settings: Any) -> RunResult: ...
@overload
def review(*, detach: Literal[True], **settings: Any) -> DetachedRun | RunResult: ...
def review(
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    base: str | None = None,
    fix: bool = False,
    detach: bool = False,
    **settings: Any,
) -> RunResult | DetachedRun:
    """Gives the current branch the final review. With `fix`, fixes go on a branch of their own."""
    work = partial(reviews.review, base=base, fix=fix)
    return call(lambda caller: _result(caller, work, detach), cwd, on_event, settings)


def do(
    task: str | None = None,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    strict: bool = False,
    feedback: str | None = None,
    **settings: Any,
) -> RunResult:
    """Does one task in the checkout, has it judged, and leaves it uncommitted."""
    return call(lambda c: tasks.do(c, task, strict, feedback).result(), cwd, on_event, settings)


def plan(
    task: str,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    output: StrPath = "PLAN.md",
    notes: str | Sequence[str] = (),
    approve: bool = False,
    force: bool = False,
    **settings: Any,
) -> RunResult:
    """Writes a plan for a task. `approve` pauses once the file is written."""
    request = planning.PlanRequest(task, Path(output), _several(notes), approve, force)
    return call(lambda caller: planning.plan(caller, request).result(), cwd, on_event, settings)


def auto(
    task: str,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    output: StrPath = "PLAN.md",
    notes: str | Sequence[str] = (),
    approve: bool = False,
    force: bool = False,
    **settings: Any,
) -> RunResult:
    """Plans a task, carries it out in the checkout, verifies it, and leaves it uncommitted."""
    request = planning.PlanRequest(task, Path(output), _several(notes), approve, force)
    return call(lambda caller: planning.auto(caller, request).result(), cwd, on_event, settings)


def ticket(
    ticket: StrPath,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    accept_commands: bool = False,
    **settings: Any,
) -> RunResult:
    """Implements a ticket in the checkout until an evaluator passes it.

    A `str` that is no file may name a GitHub issue. Commands in somebody else's issue need
    `accept_commands`.
    """
    source = _ticket(ticket)
    return call(
        lambda c: tickets.ticket(c, source, accept_commands).result(), cwd, on_event, settings
    )


def evaluate(
    ticket: StrPath,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    base: str | None = None,
    handoff: StrPath | None = None,
    accept_commands: bool = False,
    **settings: Any,
) -> RunResult:
    """Judges the change in the checkout, committed or not, against a ticket."""
    file, note = _ticket(ticket), Path(handoff) if handoff else None
    return call(
        lambda c: tickets.evaluate(c, file, base, note, accept_commands).result(),
        cwd,
        on_event,
        settings,
    )


def demo(*, on_event: OnEvent | None = None) -> RunResult:
    """Runs a small plan against a scripted agent, in a new scratch repository."""
    return call(lambda c: demos.run_demo(c, demos.create_project()).result(), None, on_event)


def worker(
    *, cwd: StrPath | None = None, on_event: OnEvent | None = None, slots: int = 1, **settings: Any
) -> None:
    """Carries out steps for runs on Temporal until it is interrupted."""
    call(lambda caller: serve(caller, slots), cwd, on_event, settings)


def _several(given: object) -> tuple[str, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return () if given is None else (str(given),)


run_async = asynchronous(run)
fix_async = asynchronous(fix)
sync_async = asynchronous(sync)
do_async = asynchronous(do)
plan_async = asynchronous(plan)
auto_async = asynchronous(auto)
ticket_async = asynchronous(ticket)
evaluate_async = asynchronous(evaluate)
review_async = asynchronous(review)
demo_async = asynchronous(demo)
worker_async = asynchronous(worker)


def _ticket(ticket: StrPath) -> Path | str:
    return ticket if isinstance(ticket, str) else Path(ticket)
