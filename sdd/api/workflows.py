"""The commands that dispatch agents. Further keywords are settings, named as in the config."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, overload

from sdd.api.events import OnEvent
from sdd.api.threads import StrPath, asynchronous, call
from sdd.app import demo as demos
from sdd.app import do as tasks
from sdd.app import planning, temporal
from sdd.app import run as runs
from sdd.app import ticket as tickets
from sdd.app.caller import Caller
from sdd.app.worker import serve
from sdd.views.dry_run import DryRun
from sdd.views.run_result import RunResult, result_of


@overload
def run(
    plan: StrPath,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    dry_run: Literal[False] = False,
    **settings: Any,
) -> RunResult: ...
@overload
def run(plan: StrPath, *, dry_run: Literal[True], **settings: Any) -> DryRun: ...
def run(
    plan: StrPath,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    base: str | None = None,
    in_place: bool = False,
    redo: str | int | Sequence[str | int] | None = (),
    accept_plan: bool = False,
    dry_run: bool = False,
    cancel: bool = False,
    **settings: Any,
) -> RunResult | DryRun:
    """Implements, checks and reviews every task of a plan. The same call resumes a stopped run."""
    request = runs.RunRequest(Path(plan), base, in_place, _several(redo), accept_plan)

    def work(caller: Caller) -> RunResult | DryRun:
        if cancel:
            return result_of(temporal.cancel(caller, request.plan))
        if dry_run:
            return runs.dry_run(caller, request)
        return runs.start_or_resume(caller, request).result()

    return call(work, cwd, on_event, settings)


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
    ticket: StrPath, *, cwd: StrPath | None = None, on_event: OnEvent | None = None, **settings: Any
) -> RunResult:
    """Implements a ticket in the checkout until an evaluator passes it."""
    return call(lambda c: tickets.ticket(c, Path(ticket)).result(), cwd, on_event, settings)


def evaluate(
    ticket: StrPath,
    *,
    cwd: StrPath | None = None,
    on_event: OnEvent | None = None,
    base: str | None = None,
    handoff: StrPath | None = None,
    **settings: Any,
) -> RunResult:
    """Judges the change in the checkout, committed or not, against a ticket."""
    file, note = Path(ticket), Path(handoff) if handoff else None
    return call(lambda c: tickets.evaluate(c, file, base, note).result(), cwd, on_event, settings)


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
do_async = asynchronous(do)
plan_async = asynchronous(plan)
auto_async = asynchronous(auto)
ticket_async = asynchronous(ticket)
evaluate_async = asynchronous(evaluate)
demo_async = asynchronous(demo)
worker_async = asynchronous(worker)
