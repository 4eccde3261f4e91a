"""`sdd plan` and `sdd auto`: have agents write a plan and, for `auto`, carry it out."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.inputs import read_text, require_text, runnable_plan
from sdd.app.records.find import local_runs
from sdd.app.session.lifecycle import RunOutcome
from sdd.app.session.resume import with_kept_settings
from sdd.app.work.checkout_run import CheckoutRequest, CheckoutRun, latest_run
from sdd.config.flags import Flag
from sdd.config.rule_files import RuleFiles
from sdd.config.settings import Config
from sdd.domain.errors import Paused, UsageError
from sdd.domain.facts import Finished, PlanDrafted
from sdd.domain.frozen import digest
from sdd.domain.plan_snapshot import Document
from sdd.domain.state import State
from sdd.domain.text import count
from sdd.domain.workflows import WorkflowName, roles_of
from sdd.effects.agents.research_sources import is_remote
from sdd.flows.auto import PlanningOptions, draft_plan, execute_plan
from sdd.git.repository import Repository
from sdd.plans.parse import parse_plan
from sdd.store.run import LockedRun, Run
from sdd.system.files import write_atomically

DEFAULT_OUTPUT = Path("PLAN.md")


@dataclass(frozen=True)
class PlanRequest:
    task: str
    output: Annotated[
        Path, Flag("The plan's file.  [default: PLAN.md]", "FILE", ("-o", "--output"))
    ] = DEFAULT_OUTPUT
    notes: Annotated[tuple[str, ...], Flag("What research should find out.", "TEXT")] = ()
    approve: Annotated[bool, Flag("Let me read and edit the plan first.")] = False
    force: Annotated[bool, Flag("Overwrite an existing plan file.")] = False


def plan(caller: Caller, request: PlanRequest) -> RunOutcome:
    planner = Planner(caller, request, "plan")
    known = planner.checkout.latest(planner.request)
    unfinished = known if known and not known.state.finished else None
    planner.require_free_output(unfinished)

    def work(run: LockedRun) -> None:
        tasks = parse_plan(run.blobs.get(planner.approved_plan(run).plan.blob)).tasks
        file = shlex.quote(str(request.output))
        finished = Finished(
            accepted=True,
            head=run.state.started.base,
            headline=f"Wrote {request.output}, with {count(len(tasks), 'task')}.",
            options=(f"See how it is read: sdd check {file}", f"Carry it out: sdd run {file}"),
        )
        run.note("finished", finished)

    return planner.checkout.start_or_resume(planner.request, unfinished, work)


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
        draft = planner.approved_plan(run)
        plan = parse_plan(run.blobs.get(draft.plan.blob))
        acceptance = tuple(command for task in plan.tasks for command in task.acceptance)
        checks = checkout.options.checks + plan.checks + acceptance
        options = checkout.options.replace(checks=tuple(dict.fromkeys(checks)))
        base = draft.snapshot or run.state.started.base
        checkout.run_to_verdict(
            run, lambda ctx: execute_plan(ctx, options, draft.plan, acceptance, base, max_rounds)
        )

    return checkout.start_or_resume(planner.request, known, work)


def _has_rounds_left(state: State, max_rounds: int) -> bool:
    failed = state.finished is not None and not state.finished.accepted
    return failed and state.work.loop_of("auto").round + 1 < max_rounds


class Planner:
    """Takes a plan from its draft to the user's approval."""

    def __init__(self, caller: Caller, asked: PlanRequest, workflow: WorkflowName) -> None:
        self._caller, self._asked = caller, asked
        task, self.config = require_text(asked.task, "task"), caller.config(pej=True)
        self._options = _planning_options(self.config, asked.notes, caller.cwd)

        def request_for(output: Path) -> CheckoutRequest:
            path = caller.repository.relative(output)
            identity = digest((task, self._options.sources, asked.notes), path)
            return CheckoutRequest(workflow, identity, task, task)

        self.output = caller.cwd / asked.output
        if workflow == "auto" and asked.output == DEFAULT_OUTPUT and not asked.force:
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
            if draft.stage != "drafted" or self.output.read_bytes() == written:
                return
        raise UsageError(f"{self.output} exists; choose another file with -o, or pass --force")

    def approved_plan(self, run: LockedRun) -> PlanDrafted:
        """Drafts, saves and approves the plan, from wherever it has got to."""
        if not run.state.draft:
            options = self.checkout.options
            self.checkout.run_flow(run, lambda ctx: draft_plan(ctx, options, self._options))
        draft = run.state.draft
        assert draft, "draft_plan notes one"
        is_editable = (run.state.finished or not run.state.work.opened) and self.output.exists()
        if draft.stage == "approved" and not is_editable:
            return draft
        if draft.stage == "drafted":
            self.require_free_output(run)
            write_atomically(self.output, run.blobs.get(draft.plan.blob))
            run.note("saved", draft.replace(stage="saved", path=self._path))
        needs_approval = self._asked.approve and draft.stage != "approved"
        if needs_approval and not self._caller.approves_plan(self.output):
            raise Paused(
                f"{self.output} waits for your approval. Edit it if you like, then run the same "
                "command and answer y, or run it without --approve."
            )
        users = RuleFiles(self._caller.repository.root).users_version(self.output)
        runnable_plan(self.output, text := read_text(users, "plan"))
        plan = Document(file="plan.md", blob=run.blobs.put(text))
        snapshot = draft.snapshot
        if not run.state.work.opened:  # the user may have changed more than the plan meanwhile
            snapshot = self.checkout.pinned(run, self.checkout.new_snapshot())
        approved = PlanDrafted(plan=plan, stage="approved", path=self._path, snapshot=snapshot)
        if approved != draft:
            run.note(f"approved-{len(run.entries)}", approved)
        return approved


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
