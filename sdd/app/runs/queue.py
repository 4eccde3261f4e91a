"""`sdd run A.md B.md`: runs several plans in turn, under one budget.

A queue has no record of its own. Each plan's journal says what it has spent and where it started,
so the same command resumes, and so does `sdd run` of any one plan.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.records.archiving import head_of
from sdd.app.records.find import paths_for_plan, up_to_date
from sdd.app.runs import temporal
from sdd.app.runs.queue_start import QueuedPlan, admit, require_several_can_run
from sdd.app.runs.run import RunRequest, dry_run, start_or_resume
from sdd.app.runs.start import take_turn
from sdd.app.session.notifications import notify_of_queue
from sdd.app.session.resume import keep_settings, was_in_queue, with_kept_settings
from sdd.config.settings import Config
from sdd.domain.errors import Paused, SddError, UsageError
from sdd.domain.frozen import Commit
from sdd.effects.agents.usage_meter import budget_reached, spent_by
from sdd.store.run import Run, locked
from sdd.views import costs, summary
from sdd.views.estimate import Estimate
from sdd.views.queue import PlanDryRun, QueueDryRun, QueueEntry, QueueResult, sync_advice
from sdd.views.summary import result_of
from sdd.views.surroundings import branch_is_gone


@dataclass(frozen=True)
class QueueRequest:
    plans: Sequence[Path]
    stack: bool
    each: RunRequest
    """What is asked of every plan. Its own `plan` is not used."""


def run_queue(caller: Caller, request: QueueRequest) -> QueueResult:
    with ExitStack() as claims:
        queue = _Queue(caller, request, admit(caller, request.plans, request.each, claims))
        records_before = queue.size()
        result = queue.run()
    if queue.size() != records_before or result.state == "error":
        notify_of_queue(caller, queue.config, result)
    return result


def dry_run_queue(caller: Caller, request: QueueRequest) -> QueueDryRun:
    require_several_can_run(caller, request.plans, request.each)
    below = (None, *map(str, request.plans))
    plans = [
        PlanDryRun(
            str(plan),
            below[number] if request.stack else None,
            dry_run(caller, replace(request.each, plan=plan)),
        )
        for number, plan in enumerate(request.plans)
    ]
    return QueueDryRun("dry-run", plans, Estimate.total([plan.run.estimate for plan in plans]))


def cancel_queue(caller: Caller, request: QueueRequest) -> list[Run]:
    """Stops those of the plans that are on Temporal."""
    repository = caller.repository
    live = [
        plan
        for plan in request.plans
        if paths_for_plan(repository, caller.cwd / plan, claim=False).temporal_file.exists()
    ]
    if not live:
        raise UsageError("none of these plans has a run on Temporal; stop local ones with Ctrl-C")
    return [temporal.cancel(caller, plan) for plan in live]


class _Queue:
    def __init__(self, caller: Caller, request: QueueRequest, plans: list[QueuedPlan]) -> None:
        self._caller, self._repository, self.config = caller, caller.repository, caller.config()
        self._each, self._plans = request.each, plans
        self._budget = self._shared_budget()
        self._below = dict(zip(plans[1:], plans, strict=False)) if request.stack else {}
        # Read once, since the user may commit or switch branches while the queue is at work.
        self._base = self._repository.git.commit_of(request.each.base or "HEAD")
        self._user_branch = self._repository.current_branch()
        self._held: dict[QueuedPlan, str] = {}
        self._stopped: dict[QueuedPlan, SddError] = {}

    def _shared_budget(self) -> float | None:
        """As named now, or for the queue's last command. With None, each plan has its own."""
        runs = (plan.read() for plan in self._plans)
        shared = next((run for run in runs if was_in_queue(run, self.config)), None)
        return with_kept_settings(self.config, shared).budget

    def _with_share(self, budget: float | None) -> Config:
        if budget is None:
            return self.config
        config = self.config.model_copy(update={"budget": budget})
        return config.with_provenance(queue_budget=self._budget)

    def _config_of(self, plan: QueuedPlan) -> Config:
        return with_kept_settings(self._with_share(self._budget), plan.read())

    def size(self) -> int:
        journals = (plan.paths.journal for plan in self._plans)
        return sum(journal.stat().st_size for journal in journals if journal.exists())

    def run(self) -> QueueResult:
        for plan in self._plans:  # now, since some may not get their turn in this command
            if not plan.read().state.finished:
                keep_settings(plan.read(), self._config_of(plan))
        # A workflow that is still on Temporal is spending, so the others must know how much first.
        for plan in sorted(self._plans, key=lambda plan: not plan.paths.temporal_file.exists()):
            try:
                if reason := self._reason_to_hold(plan):
                    self._held[plan] = reason
                else:
                    self._give_turn(plan)
            except SddError as error:
                self._stopped[plan] = error
            if plan in self._stopped:
                self._caller.warn(f"{plan.file}: {self._stopped[plan]}")
        return QueueResult.of(list(map(self._entry, self._plans)), self._budget)

    def _reason_to_hold(self, plan: QueuedPlan) -> str:
        if plan.paths.temporal_file.exists():
            return ""
        if blocker := self._blocker(plan):
            return f"it is stacked on {blocker.file}, which is not accepted"
        if self._budget is None:
            return ""
        for other in self._plans:
            if other.paths.temporal_file.exists():
                return f"{other.file} may still be spending the budget, on Temporal"
        return self._budget_reached() if plan.read().state.started.queued else ""

    def _blocker(self, plan: QueuedPlan) -> QueuedPlan | None:
        """The lowest plan under this one in the stack that is not accepted."""
        if not (below := self._below.get(plan)):
            return None
        if below in self._held and (lower := self._blocker(below)):
            return lower
        is_accepted = below not in self._stopped and summary.run_state(below.read()) == "complete"
        return None if is_accepted else below

    def _budget_reached(self) -> str:
        budget = self._budget
        if budget is None or (spent := self._spent(self._plans)) < budget:
            return ""
        return f"the queue's budget {budget_reached(budget, spent)}"

    def _spent(self, plans: Sequence[QueuedPlan]) -> float:
        each = (spent_by(plan.read().state, self._config_of(plan)) for plan in plans)
        return round(sum(each), 9)

    def _give_turn(self, plan: QueuedPlan) -> None:
        config, share = self.config, ""
        if self._budget is not None:
            others = self._spent([other for other in self._plans if other != plan])
            left = max(round(self._budget - others, 9), 0)
            config = self._with_share(left)
            share = f"; the other plans leave it a budget of {costs.dollars(left)}"
        if not (seen := plan.read()).state.finished:
            number = self._plans.index(plan) + 1
            self._caller.warn(f"plan {number} of {len(self._plans)}: {plan.file}{share}")
            if advice := self._advice(plan):
                self._caller.warn(advice)
        if seen.state.started.queued:
            with locked(plan.paths, seen) as run:
                take_turn(run, self._repository, self._start_of(plan), self._user_branch)
        caller = self._caller.in_folder(self._caller.cwd, config)
        caller.reports_endings = False
        base = None if plan in self._below else self._each.base
        outcome = start_or_resume(caller, replace(self._each, plan=plan.file, base=base))
        plan.paths = outcome.run.paths  # a new run, if the file holds another plan by now
        if pause := outcome.pause:
            # The run's own message would name only its part of the budget.
            may_be_budget = type(pause) is Paused and not plan.paths.temporal_file.exists()
            reached = self._budget_reached() if may_be_budget else ""
            self._stopped[plan] = Paused(reached) if reached else pause

    def _start_of(self, plan: QueuedPlan) -> Commit | None:
        return self._below[plan].read().state.tip if plan in self._below else self._base

    def _advice(self, plan: QueuedPlan) -> str | None:
        """What to do if the plan below has commits that this plan's run lacks."""
        if plan not in self._below or (run := plan.read()).state.started.queued:
            return None
        below = self._below[plan].read()
        head = head_of(self._repository, below)
        if below.state.started.queued or self._repository.git.is_ancestor(head, run.state.tip):
            return None
        branch = None if branch_is_gone(below) else below.state.started.branch
        return sync_advice(str(plan.file), str(self._below[plan].file), branch or head[:12])

    def _entry(self, plan: QueuedPlan) -> QueueEntry:
        run = result_of(Run(up_to_date(self._repository, plan.paths)))
        state, reason = run.state, None
        if error := self._stopped.get(plan):
            state = "paused" if error.exit_code == Paused.exit_code else "error"
            reason = str(error)
        elif plan in self._held and run.exit_code == Paused.exit_code:
            state, reason = "held", self._held[plan]
        below = self._below.get(plan)
        return QueueEntry(
            plan=str(plan.file),
            state=state,
            reason=reason,
            stacked_on=str(below.file) if below else None,
            behind=self._advice(plan),
            run=run,
        )
