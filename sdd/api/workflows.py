"""The commands that dispatch agents. `given` holds their options and settings."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar, overload

from sdd.api.events import OnEvent
from sdd.api.keywords import keywords_of
from sdd.api.threads import StrPath, asynchronous, call
from sdd.app.detach import DetachedRun, carry_out
from sdd.app.runs.command import run_plans
from sdd.app.runs.run import ResumeOptions, RunRequest
from sdd.app.runs.worker import serve
from sdd.app.session.lifecycle import RunOutcome
from sdd.app.setup import demo as demos
from sdd.app.steering import fix as fixes
from sdd.app.steering import sync as syncs
from sdd.app.steering.messages import MessageResult
from sdd.app.work import do as tasks
from sdd.app.work import planning
from sdd.app.work import review as reviews
from sdd.app.work import ticket as tickets
from sdd.config.flags import several, split
from sdd.views.dry_run import DryRun
from sdd.views.queue import QueueDryRun, QueueResult
from sdd.views.run_result import RunResult
from sdd.views.summary import RunList

T = TypeVar("T")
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
@keywords_of(RunRequest, run_plans)
def run(
    plan: StrPath | Plans,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    **given: Any,
) -> RunResult | DryRun | QueueResult | QueueDryRun | RunList | DetachedRun:
    """Implements, checks and reviews every task of a plan, or of each plan in a list.

    The same call resumes a stopped run.
    """
    each, how, settings = split(given, RunRequest, run_plans)
    if isinstance(plan, str | PathLike):
        request, queued = RunRequest(Path(plan), **each), None
    else:
        request, queued = RunRequest(Path(), **each), tuple(map(Path, plan))
    return call(lambda c: _result(run_plans(c, request, queued, **how)), cwd, on_event, settings)


@overload
def fix(
    plan: StrPath,
    findings: str | Sequence[str] = (),
    *,
    detach: Literal[False] = False,
    **options: Any,
) -> RunResult | MessageResult: ...
@overload
def fix(
    plan: StrPath, findings: str | Sequence[str] = (), *, detach: Literal[True], **options: Any
) -> DetachedRun | RunResult | MessageResult: ...
@keywords_of(fixes.FixRequest, ResumeOptions, carry_out)
def fix(
    plan: StrPath,
    findings: str | Sequence[str] = (),
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    **given: Any,
) -> RunResult | DetachedRun | MessageResult:
    """Has findings, a pull request's feedback or `message` acted on, then goes on as `run` does."""
    options, each, how, settings = split(given, fixes.FixRequest, ResumeOptions, carry_out)
    wanted = fixes.FixRequest(several(findings), **options)
    work = partial(fixes.fix, request=RunRequest(Path(plan), **each), wanted=wanted)
    return call(lambda caller: _result(carry_out(caller, work, **how)), cwd, on_event, settings)


@overload
def sync(
    plan: StrPath, *, detach: Literal[False] = False, **options: Any
) -> RunResult | MessageResult: ...
@overload
def sync(
    plan: StrPath, *, detach: Literal[True], **options: Any
) -> DetachedRun | RunResult | MessageResult: ...
@keywords_of(syncs.sync, ResumeOptions, carry_out)
def sync(
    plan: StrPath, *, cwd: StrPath | None = None, on_event: OnEvent | None = None, **given: Any
) -> RunResult | DetachedRun | MessageResult:
    """Merges the target in, then goes on as `run` does. `source` is the command's `--from`."""
    options, each, how, settings = split(given, syncs.sync, ResumeOptions, carry_out)
    work = partial(syncs.sync, request=RunRequest(Path(plan), **each), **options)
    return call(lambda caller: _result(carry_out(caller, work, **how)), cwd, on_event, settings)


@overload
def review(*, detach: Literal[False] = False, **settings: Any) -> RunResult: ...
@overload
def review(*, detach: Literal[True], **settings: Any) -> DetachedRun | RunResult: ...
@keywords_of(reviews.review, carry_out)
def review(
    *, cwd: StrPath | None = None, on_event: OnEvent | None = None, **given: Any
) -> RunResult | DetachedRun:
    """Gives the current branch the final review. With `fix`, fixes go on a branch of their own."""
    options, how, settings = split(given, reviews.review, carry_out)
    work = partial(reviews.review, **options)
    return call(lambda caller: _result(carry_out(caller, work, **how)), cwd, on_event, settings)


@keywords_of(tasks.do)
def do(
    task: str | None = None,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    **given: Any,
) -> RunResult:
    """Does one task, has it judged, and leaves it uncommitted in the checkout."""
    options, settings = split(given, tasks.do)
    return call(lambda caller: tasks.do(caller, task, **options).result(), cwd, on_event, settings)


@overload
def plan(
    task: str | None = None, *, detach: Literal[False] = False, **options: Any
) -> RunResult: ...
@overload
def plan(
    task: str | None = None, *, detach: Literal[True], **options: Any
) -> DetachedRun | RunResult: ...
@keywords_of(planning.PlanRequest, planning.plan, carry_out)
def plan(
    task: str | None = None,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    **given: Any,
) -> RunResult | DetachedRun:
    """Writes a plan for a task, or revises the last one by `feedback`.

    The result's `draft` has the planner's questions. `approve` pauses once the file is written.
    """
    asked, options, how, settings = split(given, planning.PlanRequest, planning.plan, carry_out)
    work = partial(planning.plan, request=planning.PlanRequest(task or "", **asked), **options)
    return call(lambda caller: _result(carry_out(caller, work, **how)), cwd, on_event, settings)


@keywords_of(planning.PlanRequest)
def auto(
    task: str, *, cwd: StrPath | None = None, on_event: OnEvent | None = None, **given: Any
) -> RunResult:
    """Plans a task, carries it out, verifies it, and leaves it uncommitted in the checkout."""
    options, settings = split(given, planning.PlanRequest)
    request = planning.PlanRequest(task, **options)
    return call(lambda caller: planning.auto(caller, request).result(), cwd, on_event, settings)


@keywords_of(tickets.ticket)
def ticket(
    ticket: StrPath, *, cwd: StrPath | None = None, on_event: OnEvent | None = None, **given: Any
) -> RunResult:
    """Implements a ticket until an evaluator passes it, and leaves the work in the checkout.

    A `str` that is no file may name a GitHub issue. Commands in somebody else's issue need
    `accept_commands`.
    """
    options, settings = split(given, tickets.ticket)
    source = _ticket(ticket)
    return call(lambda c: tickets.ticket(c, source, **options).result(), cwd, on_event, settings)


@keywords_of(tickets.evaluate)
def evaluate(
    ticket: StrPath, *, cwd: StrPath | None = None, on_event: OnEvent | None = None, **given: Any
) -> RunResult:
    """Judges the change in the checkout, committed or not, against a ticket."""
    options, settings = split(given, tickets.evaluate)
    source = _ticket(ticket)
    return call(lambda c: tickets.evaluate(c, source, **options).result(), cwd, on_event, settings)


def demo(*, on_event: OnEvent | None = None) -> RunResult:
    """Runs a small plan against a scripted agent, in a new scratch repository."""
    return call(lambda c: demos.run_demo(c, demos.create_project()).result(), None, on_event)


@keywords_of(serve)
def worker(*, cwd: StrPath | None = None, on_event: OnEvent | None = None, **given: Any) -> None:
    """Carries out steps for runs on Temporal until it is interrupted."""
    options, settings = split(given, serve)
    call(lambda caller: serve(caller, **options), cwd, on_event, settings)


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


def _result(ending: RunOutcome | T) -> RunResult | T:
    return ending.result() if isinstance(ending, RunOutcome) else ending


def _ticket(ticket: StrPath) -> Path | str:
    return ticket if isinstance(ticket, str) else Path(ticket)
