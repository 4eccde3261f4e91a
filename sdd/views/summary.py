"""A run's summary: one value, computed once from the state. Every view only lays it out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields

from sdd.domain import handover
from sdd.domain.decisions import left_out
from sdd.domain.facts import Finished, Parked, Started
from sdd.domain.frozen import Commit
from sdd.domain.ledger import label_of
from sdd.domain.old_tests import OldTests
from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.requirements import Requirement
from sdd.domain.state import State
from sdd.domain.state.checks import Checks
from sdd.domain.text import count, one_line
from sdd.store.run import Run
from sdd.views import costs
from sdd.views.draft import DraftSummary
from sdd.views.run_result import (
    AttemptSummary,
    EditedTestSummary,
    FindingSummary,
    QuestionSummary,
    RequirementSummary,
    RulingSummary,
    RunResult,
    TaskSummary,
    in_words,
)
from sdd.views.surroundings import Surroundings, is_live

_MOST_NEW_LINES = 30


@dataclass(frozen=True)
class BranchReview:
    """What `sdd review` did with the user's commits."""

    seen: Commit
    fixed: list[FindingSummary]
    can_be_fixed: bool
    """Findings are open, and no fixes have been asked for."""


@dataclass(frozen=True)
class Summary(RunResult):
    """The public result, and what is shown only to people."""

    started: Started
    surroundings: Surroundings
    title: str
    ending: str
    """The headline that the workflow recorded, if it has its own."""
    diff_base: Commit
    """`base`, or the newest commit of the target branch that has been merged in."""
    review: BranchReview | None
    tasks_ticked: int
    """How many of `tasks_done` the plan marks done, so that sdd did not run them."""
    left_out: list[str]
    requested: list[str]
    """The fixes, syncs and adoptions that have not landed."""
    unreviewed: list[str]
    """The tasks that had checks only, and no review of their own."""
    proposed_settings: list[str]
    description: str
    """What the judge said of the last attempt."""
    key_changes: list[str]
    options: list[str]
    probed: tuple[Requirement, ...]
    """`requirements`, with what each probe did."""
    by_hand: list[handover.Note]
    """`check_by_hand`, with where each was raised."""
    verified: list[handover.Note]
    old_tests: list[str]
    """`old_tests_fail` and `edited_tests`, in words."""
    spend: str
    dispatches: int
    cost_by_task: dict[str, costs.Total]

    @property
    def outcome(self) -> str:
        return in_words(self.state).capitalize()

    @property
    def headline(self) -> str:
        is_tried = self.has_ended and self.proved
        return f"{self._verdict} {self.proved}." if is_tried else self._verdict

    @property
    def _verdict(self) -> str:
        if not self.has_ended:
            return f"Paused with {self.progress} tasks complete." if self.tasks else "Paused."
        if self.ending:
            return f"{self.ending.removesuffix('.')}{self.caveat}."
        if not self.review:
            where = f"on {self.branch}" if self.branch else f"at {self.head[:7]}"
            return f"{self.outcome}: {self.progress} tasks done {where}{self.caveat}."
        seen = self.review.seen[:7]
        what = f"{self.source} at {seen}" if self.started.user_branch else seen
        if self.head == self.review.seen:
            return f"{self.outcome}: {what}{self.caveat}."
        return f"{self.outcome} with fixes: {self.head[:7]}, on top of {what}{self.caveat}."

    @property
    def gaps_in_review(self) -> list[str]:
        """A sentence for each kind of task that no reviewer of its own has read."""
        said = []
        if self.tasks_ticked:
            ticked = count(self.tasks_ticked, "task")
            said.append(f"sdd did not run or review {ticked} that the plan marks done.")
        if self.unreviewed:
            said.append(
                f"{label_of(self.unreviewed)}: checks only, and no review but the final one."
            )
        return said

    @property
    def still_failing(self) -> list[str]:
        """Each check that never passed, with what is new in its output and none of the rest."""
        said = []
        for check in self.never_passed:
            new = self.surroundings.new_failures.get(check)
            if not new:
                said.append(check if new is None else f"{check}: nothing new in its output")
                continue
            said += [f"{check}: new: {line.strip()}" for line in new[:_MOST_NEW_LINES]]
            if left_out := len(new[_MOST_NEW_LINES:]):
                said.append(f"{check}: and {count(left_out, 'more line')}")
        return said

    def result(self) -> RunResult:
        return RunResult(**{field.name: getattr(self, field.name) for field in fields(RunResult)})


@dataclass(frozen=True)
class RunList:
    runs: list[RunResult]

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "RunList":
        return cls(list(map(result_of, runs)))


def summary_of(run: Run) -> Summary:
    return summarize(run.state, Surroundings.of(run))


def result_of(run: Run) -> RunResult:
    return summary_of(run).result()


def summarize(state: State, surroundings: Surroundings) -> Summary:
    started, usage, overview = state.started, state.usage, handover.overview(state)
    requirements = state.requirements.table()
    by_hand = [*_unprobed(requirements), *handover.by_hand(state)]
    finished = state.finished or Finished(accepted=False, head=state.tip)
    loops = [judged.loop for judged in state.attempts()]
    last = loops[-1] if loops else None
    still_open = {finding.id for finding in finished.open}
    set_aside = [fact for fact in state.findings.set_aside() if fact.finding.id not in still_open]
    parked = [fact for fact in set_aside if isinstance(fact, Parked)]
    deferred = [fact for fact in set_aside if not isinstance(fact, Parked)]
    by_task = costs.by_task(state)
    old_tests = _old_tests(state, last.head if last else state.tip)
    return Summary(
        name=surroundings.name,
        workflow=started.workflow,
        source=started.source,
        state=_state(state, surroundings.is_live),
        taken=surroundings.finish.how if surroundings.finish else None,
        branch=None if surroundings.branch_is_gone else started.branch,
        base=started.base,
        head=last.head if last else state.tip,
        workspace=str(surroundings.workspace),
        cost_usd=round(usage.cost_usd, 6),
        unpriced_models=sorted(usage.unpriced),
        estimated_models=sorted(usage.estimated),
        paused_because=state.stopped,
        questions=[QuestionSummary.of(question) for question in state.questions.open()],
        rulings=[RulingSummary.of(id, ruling) for id, ruling in state.rulings.in_force().items()],
        overruled=dict(state.user.overruled),
        deferred=[FindingSummary.of(fact.finding, state, fact.label) for fact in deferred],
        parked=[FindingSummary.of(fact.finding, state, fact.label) for fact in parked],
        open=[FindingSummary.of(finding, state) for finding in finished.open],
        checks=list(state.checks.commands or (run.command for run in state.last_checks())),
        never_passed=list(state.checks.never_passed()),
        ran_no_tests=[run.command for run in state.last_checks() if run.ran_no_tests],
        flaky=list(state.checks.flaky),
        submodule_commits=surroundings.submodule_commits,
        tasks=[_task(state, task, by_task) for task in state.plan.tasks],
        tasks_done=tasks_done(state),
        roles=costs.by_role(state),
        verdict=last.outcome if last else None,
        attempts=[AttemptSummary(loop.tier, loop.score, loop.outcome) for loop in loops],
        files=list(finished.files),
        plan=state.draft.path if state.draft else None,
        draft=DraftSummary.of(state.draft) if state.draft else None,
        evidence=list(last.evidence) if last else [],
        concerns=list(last.concerns) if last else [],
        check_by_hand=[step.text for step in by_hand],
        edited_tests=[EditedTestSummary.of(edit) for edit in old_tests.edits],
        old_tests_fail=[run.command for run in old_tests.failed],
        requirements=[RequirementSummary(r.id, r.text, r.state, r.probe) for r in requirements],
        overview=overview,
        before_release=[note.text for note in handover.before_release(state)],
        learned=[note.text for note in handover.learned(state)],
        started=started,
        surroundings=surroundings,
        title=state.plan.title or started.source,
        ending=finished.headline,
        diff_base=state.base,
        review=_branch_review(state),
        tasks_ticked=len(state.tasks.skipped()) - len(state.tasks.skipped_by_user()),
        left_out=list(left_out(state)),
        requested=list(_requested(state)),
        unreviewed=list(state.tasks.unreviewed()),
        proposed_settings=_proposed_settings(state.checks),
        description=last.summary if last else "",
        key_changes=[text for text in last.key_changes if text.strip() != overview] if last else [],
        options=[*finished.options, *_ways_to_accept(state, finished, surroundings.name)],
        probed=requirements,
        by_hand=by_hand,
        verified=handover.verified(state),
        old_tests=old_tests.remarks,
        spend=costs.spend(state),
        dispatches=len(usage.attempts),
        cost_by_task=by_task,
    )


def run_state(run: Run) -> str:
    """The summary's `state` alone, which takes no call to git."""
    return _state(run.state, is_live(run))


def tasks_done(state: State) -> int:
    """A task that the plan marks done counts. One that the user skipped does not."""
    return len(state.plan.tasks) - len(state.tasks.pending()) - len(state.tasks.skipped_by_user())


def task_state(state: State, task: PlannedTask) -> str:
    if task.id in state.tasks.completed:
        return "complete"
    if state.tasks.is_skipped(task):
        return "skipped"
    if task.id in state.work.underway:
        asking = any(task.id in question.tasks for question in state.questions.open())
        return "paused" if asking else "started"
    return "pending"


def _state(state: State, is_live: bool) -> str:
    if state.finished:
        return "complete" if state.finished.accepted else "failed"
    if state.stopped:
        return "paused"
    if state.started.queued:
        return "queued"
    return "running" if is_live else "interrupted"


def _task(state: State, task: PlannedTask, by_task: dict[str, costs.Total]) -> TaskSummary:
    work = state.work.underway.get(task.id) or state.tasks.completed.get(task.id)
    work_item = getattr(work, "work_item", None)  # an imported task has none
    return TaskSummary(
        id=task.id,
        title=task.title,
        state=task_state(state, task),
        rounds=state.work.loop_of(work_item).round if work_item else 0,
        **vars(by_task.get(task.id, costs.Total())),
    )


def _requested(state: State) -> Iterator[str]:
    for request in (state.user.requests[key] for key in state.work.open_requests()):
        yield from (line.removeprefix("User: asks to ") for line in request.lines())
        for finding in request.findings:
            yield f"fix {state.findings.short_id(finding.id)}: {one_line(finding.text, 200)}"


def _unprobed(requirements: Iterable[Requirement]) -> Iterator[handover.Note]:
    for requirement in requirements:
        if requirement.state == "by_hand":
            why = " (Its command could not run here.)" if requirement.run else ""
            yield handover.Note((requirement.by_hand or requirement.text) + why, (requirement.id,))


def _old_tests(state: State, head: Commit) -> OldTests:
    final = state.work.final
    passes = state.work.passes.get(final.work_item, []) if final else []
    found = next((p.loop.old_tests for p in reversed(passes) if p.loop.head == head), OldTests())
    edits = (edit for edit in found.edits if edit.how != "added" or found.failed)
    return found.replace(edits=tuple(edits))


def _ways_to_accept(state: State, finished: Finished, name: str) -> Iterator[str]:
    """For what only the user can excuse."""
    if any(finding.check in state.checks.never_passed() for finding in finished.open):
        yield "To accept a check that was failing before the run, add --no-require-green."
    still_open = {finding.id for finding in finished.open}
    for id, ruling in state.rulings.in_force().items():
        if isinstance(ruling, Parked) and ruling.finding.id in still_open:
            short = state.findings.short_id(ruling.finding.id)
            yield (
                f"{short} is parked, but its reproduction still fails. Have it fixed with `sdd fix "
                f'{name} {short}`, or accept it with `sdd overrule {name} {id} "why it is fine"` '
                f"and `sdd run {name}`. `sdd finish {name} --merge --force` takes it as it is."
                if state.started.kind.has_tasks
                else f"{short} is parked, but its reproduction still fails."
            )


def _branch_review(state: State) -> BranchReview | None:
    final = state.work.final
    if state.started.kind.given != "branch" or not final:
        return None
    fixed = state.findings.having("addressed", "fixed")
    still_open = state.work.loop_of(final.work_item).open
    return BranchReview(
        seen=final.start.head,
        fixed=[FindingSummary.of(life.finding, state) for life in fixed],
        can_be_fixed=bool(still_open) and not state.started.branch,
    )


def _proposed_settings(checks: Checks) -> list[str]:
    commands = [f"check: `{command}`" for command in checks.commands if command in checks.proposed]
    setup = [f"setup: `{command}`" for command in checks.setup if command in checks.proposed]
    return commands + setup
