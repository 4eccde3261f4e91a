"""The current state of a run, built by applying its facts in order."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from sdd.domain import facts
from sdd.domain.attempts import RunUsage
from sdd.domain.findings import CheckRun, Finding, failing
from sdd.domain.frozen import BlobId, Commit
from sdd.domain.loop_state import LoopState
from sdd.domain.plan_snapshot import NO_PLAN, PlannedTask, PlanSnapshot
from sdd.domain.results import PreflightResult, TaskGuidance


@dataclass
class State:
    started: facts.Started = field(init=False)
    outline: PlanSnapshot = NO_PLAN
    """Only `sdd run` has one."""
    tip: Commit = field(init=False)

    configured: facts.Configured = field(default_factory=facts.Configured)
    preflight: PreflightResult | None = None
    guidance: dict[str, TaskGuidance] = field(default_factory=dict)
    batches: tuple[tuple[str, ...], ...] = ()
    checks: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    check_choices: int = 0
    baseline: dict[str, CheckRun] = field(default_factory=dict)
    red: tuple[str, ...] = ()
    """Checks that fail at the tip."""
    never_green: tuple[str, ...] = ()
    doubted: tuple[str, ...] = field(default=(), kw_only=True)
    """Checks that fail at the base, and pass for the user."""

    opened: dict[str, facts.WorkStarted] = field(default_factory=dict)
    passes: dict[str, list[facts.RoundJudged]] = field(default_factory=dict)
    edited: dict[str, Commit] = field(default_factory=dict, kw_only=True)
    """By work item, a snapshot of the files that were edited after its last pass."""
    landed: dict[str, facts.Landed] = field(default_factory=dict)
    underway: dict[str, facts.WorkStarted] = field(default_factory=dict)
    """Keyed by task id, like the next three fields."""
    completed: dict[str, facts.Completed | facts.Imported] = field(default_factory=dict)
    imported_rounds: dict[str, facts.Imported] = field(default_factory=dict)
    reopenings: Counter[str] = field(default_factory=Counter)
    imported_base: Commit | None = None

    rulings: list[facts.Ruling] = field(default_factory=list)
    set_aside: list[facts.Fact] = field(default_factory=list)
    carried: dict[str, facts.Carried] = field(default_factory=dict)
    """Carried findings that no work item has been given yet."""
    questions: dict[str, facts.Question] = field(default_factory=dict)
    asked: int = 0
    answers: dict[str, str] = field(default_factory=dict)
    triage: facts.Triaged | None = None
    feedback: list[facts.Feedback] = field(default_factory=list)
    draft: facts.PlanDrafted | None = None

    final: facts.WorkStarted | None = None
    """The current final review. None once more task work has started."""
    final_reviews: int = 0
    """The number of final reviews that later task work made obsolete."""
    stopped: str | None = None
    finished: facts.Finished | None = None
    endings: int = 0
    meters: RunUsage = field(default_factory=RunUsage)
    files: dict[str, BlobId] = field(default_factory=dict)

    def apply(self, fact: facts.Fact, at: float = 0) -> None:
        match fact:
            case facts.AttemptFact():
                self.meters.apply(fact, at)
                if isinstance(fact, facts.AttemptStarted):
                    self.stopped = None
                    self.files.update({doc.file: doc.blob for doc in fact.documents})
            case facts.DocumentSaved():
                self.files[fact.document.file] = fact.document.blob
            case facts.WorkStarted():
                self._open(fact)
            case facts.RoundJudged():
                self.passes.setdefault(fact.subject, []).append(fact)
                self.edited.pop(fact.subject, None)
                passed = {run.command for run in fact.standing.checks if run.passed}
                self.never_green = tuple(c for c in self.never_green if c not in passed)
                self._withdraw_questions(fact.tasks)
                self.finished = None
            case facts.Landed():
                self.landed[fact.subject] = fact
                self.tip, self.red = fact.tip, failing(fact.checks)
                self.never_green = tuple(c for c in self.never_green if c in self.red)
            case facts.Completed():
                self._close(fact.tasks)
                self.completed.update(dict.fromkeys(fact.tasks, fact))
            case facts.Ruling():
                self.rulings.append(fact)
                if isinstance(fact, facts.Parked):
                    self.set_aside.append(fact)
                elif isinstance(fact, facts.Carried):
                    self.carried[fact.finding.id] = fact
            case facts.Deferred():
                self.set_aside.append(fact)
            case _:
                self._apply_to_run(fact)

    def _apply_to_run(self, fact: facts.Fact) -> None:
        match fact:
            case facts.Started():
                self.started, self.tip = fact, fact.base
            case facts.PlanRead():
                self._take_plan(fact)
            case facts.Configured():
                self.configured = fact
            case facts.PreflightDone():
                self._withdraw_questions(())
                self.preflight, self.batches = fact.result, fact.result.batches
                self.guidance = {task.id: task for task in fact.result.tasks}
            case facts.ChecksChosen():
                self.checks, self.setup = fact.checks, fact.setup
                self.check_choices += 1
            case facts.Baseline():
                self._take_baseline(fact)
            case facts.PlanMoved():
                self.started = self.started.replace(source=fact.source)
            case facts.TurnTaken(base=base, user_branch=user_branch):
                self.started = self.started.replace(
                    base=base, user_branch=user_branch, queued=False
                )
                self.tip = base
            case facts.FixesAsked():
                self.started, self.finished = self.started.replace(branch=fact.branch), None
            case facts.CheckoutEdited():
                self.edited[fact.subject] = fact.head
            case facts.Reopened():
                self._reopen(fact.tasks)
            case facts.Imported():
                self._import(fact)
            case facts.Question():
                self._withdraw_questions(fact.tasks)
                self.questions[fact.id] = fact
                self.asked += 1
            case facts.Answer():
                self.answers[fact.question], self.stopped = fact.text, None
            case facts.Triaged():
                self.triage = fact
            case facts.Feedback():
                self.feedback.append(fact)
                self.finished = None
            case facts.PlanDrafted():
                self.draft = fact
            case facts.RunPaused():
                self.stopped = fact.reason
            case facts.Finished():
                self.finished, self.stopped = fact, None
                self.endings += 1

    def _take_plan(self, fact: facts.PlanRead) -> None:
        old, self.outline = self.outline.by_id, fact.outline
        # Pre-flight's guidance for an id does not apply to a different task with that id.
        same = {c.id for c in self.outline.cards if c.id in old and old[c.id].title == c.title}
        self.guidance = {id: advice for id, advice in self.guidance.items() if id in same}
        self.batches = tuple(batch for batch in self.batches if same.issuperset(batch))
        moved = {new: self.completed.pop(old) for old, new in fact.renamed.items()}
        self.reopenings.update(list(fact.renamed))
        self.completed.update(moved)
        self.stopped = None
        if self.pending():
            self.finished = None

    def _take_baseline(self, fact: facts.Baseline) -> None:
        runs, self.doubted = fact.runs, fact.doubted
        commands = {run.command for run in runs}
        was_green = commands & set(self.baseline) - set(self.never_green) | set(fact.required)
        self.baseline.update({run.command: run for run in runs})
        self.red = (*(c for c in self.red if c not in commands), *failing(runs))
        never_green = (*(c for c in self.never_green if c not in commands), *failing(runs))
        self.never_green = tuple(c for c in never_green if c not in was_green)

    def _open(self, fact: facts.WorkStarted) -> None:
        self.opened[fact.subject] = fact
        if fact.tasks and self.final:
            self.final_reviews += 1
            self._return_carried(self.final)
            self._withdraw_questions(())
        self.final = None if fact.tasks else fact
        for task in fact.tasks:
            self.underway.setdefault(task, fact)
        for finding in fact.carried:
            self.carried.pop(finding.id, None)

    def _close(self, tasks: Collection[str]) -> None:
        for task in tasks:
            self.underway.pop(task, None)
            self.imported_rounds.pop(task, None)
        self._withdraw_questions(tasks)

    def _withdraw_questions(self, tasks: Collection[str]) -> None:
        """Drops the open questions about these tasks or, with no tasks, about the whole run."""
        for question in self.open_questions():
            if set(question.tasks) & set(tasks) or not (tasks or question.tasks):
                del self.questions[question.id]

    def _reopen(self, tasks: Collection[str]) -> None:
        for task in filter(self.underway.__contains__, tasks):
            self._return_carried(self.underway[task])
        self._close(tasks)
        for task in tasks:
            self.completed.pop(task, None)
        self.reopenings.update(tasks)
        self.finished = self.stopped = None

    def _return_carried(self, abandoned: facts.WorkStarted) -> None:
        if abandoned.subject not in self.landed:
            taken = {finding.id for finding in abandoned.carried}
            for ruling in self.rulings:
                if isinstance(ruling, facts.Carried) and ruling.finding.id in taken:
                    self.carried[ruling.finding.id] = ruling

    def _import(self, fact: facts.Imported) -> None:
        self.imported_base = self.imported_base or fact.base
        if fact.means == "complete":
            self._close(fact.tasks)
            self.completed[fact.tasks[0]] = fact
        elif fact.means == "round":
            self.completed.pop(fact.tasks[0], None)
            self.imported_rounds[fact.tasks[0]] = fact
        elif fact.means == "set aside":
            self.set_aside.append(fact)

    def standing(self, subject: str) -> LoopState:
        passes = self.passes.get(subject)
        loop = passes[-1].standing if passes else self.opened[subject].start
        if subject in self.edited:
            return loop.replace(head=self.edited[subject], judged=False)
        return loop

    def never_passed(self) -> tuple[str, ...]:
        """The run's checks that were failing before it, and have not passed since."""
        return tuple(check for check in self.never_green if check in self.checks + self.setup)

    def is_skipped(self, card: PlannedTask) -> bool:
        touched = card.id in self.underway or card.id in self.completed
        return card.done and not touched and not self.reopenings[card.id]

    def skipped(self) -> list[PlannedTask]:
        return list(filter(self.is_skipped, self.outline.cards))

    def pending(self) -> list[PlannedTask]:
        tasks = self.outline.cards
        return [c for c in tasks if c.id not in self.completed and not self.is_skipped(c)]

    def open_questions(self) -> list[facts.Question]:
        return [question for id, question in self.questions.items() if id not in self.answers]

    def carried_findings(self) -> tuple[Finding, ...]:
        """The carried findings whose tasks have landed, each with its ruling."""
        return tuple(
            carried.finding.replace(text=f"{carried.finding.text} Ruling: {carried.what}")
            for carried in self.carried.values()
            if all(task in self.completed for task in carried.tasks)
        )

    def decided(self, tasks: Collection[str]) -> tuple[str, ...]:
        """The rulings and answers that apply to these tasks, or all of them if `tasks` is empty."""

        def touches(named: tuple[str, ...]) -> bool:
            return not tasks or not named or any(task in tasks for task in named)

        rulings = (
            f"{ruling.what} (On: {ruling.about})" if ruling.about else ruling.what
            for ruling in self.rulings
            if touches(ruling.tasks + ruling.affects)
        )
        answers = (
            f"The user was asked: {self.questions[id].text} They answered: {text}"
            for id, text in self.answers.items()
            if touches(self.questions[id].tasks)
        )
        return (*rulings, *answers)
