"""`sdd plan` and `sdd auto`: have agents write a plan and, for `auto`, carry it out."""

import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.inputs import read_text, require_text
from sdd.app.records.find import local_runs
from sdd.app.records.planning_runs import planning_runs, writer_of
from sdd.app.session.lifecycle import RunOutcome
from sdd.app.session.resume import with_kept_settings
from sdd.app.work.checkout_run import CheckoutRequest, CheckoutRun, latest_run
from sdd.app.work.draft_summary import summarize_draft
from sdd.app.work.drafting import Drafting
from sdd.config.flags import Flag
from sdd.config.settings import Config
from sdd.domain.errors import Paused, UsageError
from sdd.domain.facts import Finished
from sdd.domain.frozen import digest
from sdd.domain.state import State
from sdd.domain.text import count
from sdd.domain.workflows import WorkflowName, roles_of
from sdd.effects.agents.research_sources import is_remote
from sdd.flows.auto import execute_plan
from sdd.flows.planning import PlanningOptions
from sdd.git.repository import Repository
from sdd.plans.parse import parse_plan
from sdd.store.blobs import blob_id
from sdd.store.run import LockedRun, Run

DEFAULT_OUTPUT = Path("PLAN.md")


@dataclass(frozen=True)
class PlanRequest:
    task: str
    output: Annotated[
        Path | None, Flag("The plan's file.  [default: PLAN.md]", "FILE", ("-o", "--output"))
    ] = None
    notes: Annotated[tuple[str, ...], Flag("What research should find out.", "TEXT")] = ()
    approve: Annotated[bool, Flag("Wait until I have agreed with the plan.")] = False
    force: Annotated[bool, Flag("Overwrite an existing plan file.")] = False


def plan(
    caller: Caller,
    request: PlanRequest,
    feedback: Annotated[str | None, Flag("Revise the last plan.", "TEXT")] = None,
) -> RunOutcome:
    """With `feedback`, the request's task and file only choose among the plans written here."""
    if feedback is not None:
        return _revise(caller, request, require_text(feedback, "feedback"))
    planner = Planner(caller, request, "plan")
    known = planner.checkout.latest(planner.request)
    unfinished = known if known and not known.state.finished else None
    planner.require_free_output(unfinished)

    def work(run: LockedRun) -> None:
        _finish_plan(planner.drafting(run), request)

    outcome = planner.checkout.start_or_resume(planner.request, unfinished, work)
    return _with_draft(outcome, caller, planner.output)


def _revise(caller: Caller, asked: PlanRequest, feedback: str) -> RunOutcome:
    known, output = _last_plan(caller, asked)
    started = known.state.started
    if asked.notes or caller.settings.get("research_sources"):
        raise UsageError("a revision does no research; put what it must know in the feedback")
    if known.state.work.opened:
        raise UsageError(
            f"`sdd auto` has begun to carry out {output}, the last plan. Use `sdd steer` or edit "
            "the file, or name another plan with -o FILE"
        )
    if not output.is_file():
        raise UsageError(f"the last plan, {output}, is gone; if you moved it, name it with -o FILE")
    checkout = CheckoutRun(caller, caller.config(pej=True), ("planner",), started.inputs)

    def work(run: LockedRun) -> None:
        drafting = Drafting(caller, checkout, run, output)
        if run.state.finished or feedback not in run.state.plan_feedback:
            drafting.add_feedback(feedback)
        if started.workflow == "auto":
            drafting.write_file()
            raise Paused(f"{output} is revised. Your `sdd auto` command goes on from it.")
        _finish_plan(drafting, asked)

    request = CheckoutRequest(started.workflow, known.paths.owner.path, started.source, "")
    return _with_draft(checkout.start_or_resume(request, known, work), caller, output)


def _last_plan(caller: Caller, asked: PlanRequest) -> tuple[Run, Path]:
    repository = caller.repository
    wanted = asked.output and repository.relative(caller.cwd / asked.output)
    for run in planning_runs(repository):
        draft, brief = run.state.draft, run.state.started.brief
        assert draft and brief
        is_of_task = not asked.task or brief.blob == blob_id(require_text(asked.task, "task"))
        if is_of_task and wanted in (None, draft.path):
            here = repository.root / draft.path
            return run, caller.cwd / os.path.relpath(here, caller.cwd.resolve())
    if asked.output:  # it may have been moved
        file = caller.cwd / asked.output
        if writer := writer_of(repository, file, parse_plan(read_text(file, "plan"))):
            return writer, file
    which = "such plan" if asked.task or wanted else "plan"
    raise UsageError(
        f"sdd has written no {which} here, so there is nothing to give feedback on; run `sdd plan "
        "TASK` first, or `sdd plan @FILE -o NEW.md` to start from a file of yours"
    )


def _finish_plan(drafting: Drafting, asked: PlanRequest) -> None:
    draft, run = drafting.approved(asked.approve, discusses=True), drafting.run
    tasks = count(len(parse_plan(run.blobs.get(draft.plan.blob)).tasks), "task")
    name = str(asked.output or os.path.relpath(drafting.output, drafting.caller.cwd))
    file = shlex.quote(name)
    finished = Finished(
        accepted=True,
        head=run.state.started.base,
        headline=f"{'Revised' if draft.revises else 'Wrote'} {name}, with {tasks}.",
        options=(
            'Have it revised: sdd plan --feedback "your answers, or what to change"',
            f"See how it is read: sdd check {file}",
            f"Carry it out: sdd run {file}",
        ),
    )
    run.note_numbered("finished", finished)


def _with_draft(outcome: RunOutcome, caller: Caller, output: Path) -> RunOutcome:
    """Adds the tasks, estimate and changes of a plan that is written and not yet carried out."""
    run, state = outcome.run, outcome.run.state
    is_current = state.draft and state.draft.feedback_taken == len(state.plan_feedback)
    if is_current and not state.work.opened:
        with suppress(UsageError):  # the user may be in the middle of an edit
            return replace(outcome, draft=summarize_draft(caller, run, output))
    return outcome


def auto(caller: Caller, request: PlanRequest) -> RunOutcome:
    planner = Planner(caller, request, "auto")
    checkout = planner.checkout
    known = checkout.latest(planner.request)
    max_rounds = checkout.config_for(known).max_rounds
    if known:
        goes_on = _has_rounds_left(known.state, max_rounds) and checkout.still_has_work(known)
        known = known if goes_on or checkout.is_current(known) else None
        max_rounds = checkout.config_for(known).max_rounds
    planner.require_free_output(known)

    def work(run: LockedRun) -> None:
        if run.state.finished and not _has_rounds_left(run.state, max_rounds):
            return
        draft = planner.drafting(run).approved(request.approve, discusses=request.approve)
        plan = parse_plan(run.blobs.get(draft.plan.blob))
        acceptance = tuple(command for task in plan.tasks for command in task.acceptance)
        checks = checkout.options.checks + plan.checks + acceptance
        options = checkout.options.replace(checks=tuple(dict.fromkeys(checks)))
        base = draft.snapshot or run.state.started.base
        checkout.run_to_verdict(
            run, lambda ctx: execute_plan(ctx, options, draft.plan, acceptance, base, max_rounds)
        )

    outcome = checkout.start_or_resume(planner.request, known, work)
    return _with_draft(outcome, caller, planner.output)


def _has_rounds_left(state: State, max_rounds: int) -> bool:
    failed = state.finished is not None and not state.finished.accepted
    return failed and state.work.loop_of("auto").round + 1 < max_rounds


class Planner:
    """Finds the run and the file of a task's plan, and has its first draft written."""

    def __init__(self, caller: Caller, asked: PlanRequest, workflow: WorkflowName) -> None:
        self._caller, self._asked = caller, asked
        task, self.config = require_text(asked.task, "task"), caller.config(pej=True)
        self._options = _planning_options(self.config, asked.notes, caller.cwd)

        def request_for(output: Path) -> CheckoutRequest:
            path = caller.repository.relative(output)
            identity = digest((task, self._options.sources, asked.notes), path)
            return CheckoutRequest(workflow, identity, task, task)

        self.output = caller.cwd / (asked.output or DEFAULT_OUTPUT)
        if workflow == "auto" and asked.output in (None, DEFAULT_OUTPUT) and not asked.force:
            self.output = _beside_earlier_plans(caller.repository, self.output, request_for)
        self.request = request_for(self.output)
        self._path = caller.repository.relative(self.output)
        known = latest_run(caller.repository, self.request)
        if known and not known.state.draft:
            kept = with_kept_settings(self.config, known)
            self._options = _planning_options(kept, asked.notes, caller.cwd)
        needed = {
            "researcher": self._options.sources or asked.notes,
            "refiner": self._options.planners > 1,
        }
        roles = (role for role in roles_of(workflow) if needed.get(role, True))
        self.checkout = CheckoutRun(caller, self.config, roles, (self._path,))

    def require_free_output(self, run: Run | None) -> None:
        """A file that this very run wrote is no obstacle."""
        if self.output.is_dir():
            raise UsageError(f"{self.output} is a folder; give the plan's file with -o FILE")
        if self._asked.force or not self.output.exists():
            return
        if run and (draft := run.state.draft):
            written = run.blobs.get(draft.plan.blob).encode()
            if draft.path or self.output.read_bytes() == written:
                return
        raise UsageError(f"{self.output} exists; choose another file with -o, or pass --force")

    def drafting(self, run: LockedRun) -> Drafting:
        """With a first draft, which may yet have to be saved."""
        drafting = Drafting(self._caller, self.checkout, run, self.output)
        if not run.state.draft:
            drafting.start(self._options)
            self.require_free_output(run)
        return drafting


def _beside_earlier_plans(
    repository: Repository, default: Path, request_for: Callable[[Path], CheckoutRequest]
) -> Path:
    """PLAN-2.md if another task's run wrote PLAN.md: that run may go on from its file."""
    index = repository.index
    runs = [paths for paths in index.all() if paths.owner.kind in ("auto", "plan")]
    names = [default, *(default.with_stem(f"{default.stem}-{n + 2}") for n in range(len(runs)))]
    owners = {paths.owner for paths in runs if index.is_here(paths)}
    if own := next((name for name in names if request_for(name).owner in owners), None):
        return own
    written = {run.state.draft.path for run in local_runs(repository) if run.state.draft}
    if repository.relative(default) not in written:
        return default
    return next((name for name in names if not name.exists()), default)


def _planning_options(config: Config, notes: tuple[str, ...], cwd: Path) -> PlanningOptions:
    """A number of agents that is not set is the length of that role's list in the config."""
    given = config.model_fields_set
    researchers = config.research_agents if "research_agents" in given else len(config.researchers)
    planners = config.plan_agents if "plan_agents" in given else len(config.planners)
    sources = tuple(_absolute(source, cwd) for source in config.research_sources)
    return PlanningOptions(sources, notes, researchers or 1, planners or 1)


def _absolute(source: str, cwd: Path) -> str:
    if is_remote(source):
        return source
    if not (path := cwd / Path(source).expanduser()).exists():
        raise UsageError(
            f"the research source {source} does not exist; give a URL, a git repository or a "
            "file, or use --notes for plain text"
        )
    return str(path.resolve())
