"""The current state of a run, built by applying its facts in order."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TypeAlias, cast

from sdd.domain import facts
from sdd.domain.attempts import RunUsage
from sdd.domain.decisions import earlier_decisions
from sdd.domain.finding_index import FindingIndex
from sdd.domain.findings import CheckRun, Finding, failing
from sdd.domain.frozen import BlobId, Commit, digest
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.plan_snapshot import NO_PLAN, PlannedTask, PlanSnapshot
from sdd.domain.results import PreflightResult, TaskGuidance
from sdd.domain.user_input import UserInput

SetAside: TypeAlias = facts.Deferred | facts.Parked | facts.Imported


@dataclass
class State:
    started: facts.Started = field(init=False)
    plan: PlanSnapshot = NO_PLAN
    """Only `sdd run` has one."""
    tip: Commit = field(init=False)
    synced: Commit | None = field(default=None, kw_only=True)
    """The newest commit of the target branch that has been merged in."""
    user: UserInput = field(default_factory=UserInput, kw_only=True)

    configured: facts.Configured = field(default_factory=facts.Configured)
    preflight: PreflightResult | None = None
    guidance: dict[str, TaskGuidance] = field(default_factory=dict)
    batches: tuple[tuple[str, ...], ...] = ()
    checks: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    proposed: tuple[str, ...] = field(default=(), kw_only=True)
    """The checks and setup commands that pre-flight chose."""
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
    retired: set[str] = field(default_factory=set, kw_only=True)
    """The ids of rulings that were overruled, or whose task is gone or finding was sent back."""
    set_aside: list[facts.Fact] = field(default_factory=list)
    _listed_before: int = field(default=0, kw_only=True)
    """How many of `set_aside` were there at the last verdict."""
    findings: FindingIndex = field(default_factory=FindingIndex, kw_only=True)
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
    final_is_outdated: bool = field(default=False, kw_only=True)
    """The user has steered the run since `final` began."""
    last_verdict: str = field(default="", kw_only=True)
    """The last final review to finish, if nothing since then calls for reading it all again."""
    final_reviews: int = 0
    """The number of final reviews that later task work made obsolete."""
    stopped: str | None = None
    pauses: int = field(default=0, kw_only=True)
    commands: int = field(default=0, kw_only=True)
    """How many commands have started or resumed the run."""
    command_is_open: bool = field(default=False, kw_only=True)
    """The last of them has recorded no ending."""
    finished: facts.Finished | None = None
    endings: int = 0
    usage: RunUsage = field(default_factory=RunUsage)
    files: dict[str, BlobId] = field(default_factory=dict)

    def apply(self, fact: facts.Fact, at: float = 0) -> None:
        match fact:
            case facts.AttemptFact():
                self.usage.apply(fact, at)
                if isinstance(fact, facts.AttemptStarted):
                    self.stopped = None
                    self.files.update({doc.file: doc.blob for doc in fact.documents})
            case facts.DocumentSaved():
                self.files[fact.document.file] = fact.document.blob
            case facts.WorkStarted():
                self._open(fact)
            case facts.RoundJudged():
                self.passes.setdefault(fact.work_item, []).append(fact)
                self.findings.add(*fact.raised)
                for fixed in fact.proved_fixed:
                    self.findings.stay_fixed[fixed.original_id] = fact.work_item, fixed
                self.edited.pop(fact.work_item, None)
                passed = {run.command for run in fact.loop.checks if run.passed}
                self.never_green = tuple(c for c in self.never_green if c not in passed)
                self._withdraw_questions(fact.tasks)
                self._replace_deferred(fact)
                self.finished = None
            case facts.Landed():
                self.landed[fact.work_item] = fact
                self.tip, self.red = fact.tip, failing(fact.checks)
                self.never_green = tuple(c for c in self.never_green if c in self.red)
                self._settle(fact.work_item)
            case facts.Completed():
                self.user.checkpoints += fact.tasks * fact.checkpoint
                self._close(fact.tasks)
                self.completed.update(dict.fromkeys(fact.tasks, fact))
            case facts.Ruling():
                if fact.topic == "maybe-wanted" and fact.proved:
                    self._forget_outcome(fact.proved.id)
                self.rulings.append(fact)
                if isinstance(fact, facts.Parked):
                    self._set_aside(fact)
                    # Kept for that topic, so that a resumed pass runs the same reproductions.
                    if fact.topic != "maybe-wanted":
                        self.findings.stay_fixed.pop(fact.finding.original_id, None)
                elif isinstance(fact, facts.Carried):
                    self.findings.add(fact.finding)
                    self.carried[fact.finding.id] = fact
                    if (found := fact.finding).confirmed and fact.tasks:
                        self.findings.stay_fixed[found.id] = Key.of_finding(found.id), found
            case facts.ReproRun(proved=Finding() as proved):
                self.findings.proved[proved.original_id] = proved
            case facts.Deferred():
                self._set_aside(fact)
            case _:
                self.user.apply(fact)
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
                self.proposed = tuple(dict.fromkeys(self.proposed + fact.proposed))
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
                self.edited[fact.work_item] = fact.head
            case facts.Reopened():
                self._reopen(fact.tasks)
                if isinstance(fact, facts.Abandoned):
                    self._lapse(fact.tasks, by_the_task=True)
            case facts.Steered():
                self.final_is_outdated = bool(self.final) and self.started.kind.has_tasks
                self.last_verdict = ""
            case facts.FinalReviewOutdated():
                self._drop_final()
            case facts.Overruled():
                self._overrule(fact)
            case facts.Requested():
                self._request(fact)
            case facts.Imported():
                self._import(fact)
            case facts.Question():
                self._withdraw_questions(fact.tasks)
                self.questions[fact.id] = fact
                self.asked += 1
            case facts.Answer() if fact.question in self.questions:  # it may be withdrawn by now
                self.answers[fact.question], self.stopped = fact.text, None
            case facts.Triaged():
                self.triage = fact
            case facts.Feedback():
                self.feedback.append(fact)
                self.finished = None
            case facts.PlanDrafted():
                self.draft = fact
            case facts.RunPaused():
                self.stopped, self.command_is_open = fact.reason, False
                self.pauses += 1
            case facts.CommandStarted():
                self.commands, self.command_is_open = self.commands + 1, True
            case facts.Interrupted() | facts.CommandEnded():
                self.usage.cut_off(fact)
                self.command_is_open = False
            case facts.Finished():
                self.finished, self.stopped, self.command_is_open = fact, None, False
                self.usage.cut_off(fact)
                self.findings.add(*fact.open)
                self.last_verdict = self.final.work_item if self.final else ""
                self.endings += 1

    def _take_plan(self, fact: facts.PlanRead) -> None:
        self._remove(fact.removed)
        self.user.follow_plan(self.plan, fact.plan)
        self.user.edits.update(dict.fromkeys(fact.edited, (len(self.rulings), len(self.answers))))
        was, now = self.plan, fact.plan
        same_rules = all(
            getattr(was, part) == getattr(now, part)
            for part in ("constraints", "rules", "background")
        )
        if fact.edited or fact.removed or not same_rules:
            self.last_verdict = ""
        old, self.plan = self.plan.by_id, fact.plan
        # Pre-flight's guidance for an id does not apply to a different task with that id.
        same = {c.id for c in self.plan.tasks if c.id in old and old[c.id].title == c.title}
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
        self.opened[fact.work_item] = fact
        if fact.tasks or fact.work_item in self.user.requests:
            self._drop_final()
        else:
            self.final = fact
        for task in fact.tasks:
            self.underway.setdefault(task, fact)
        for finding in fact.carried:
            self.carried.pop(finding.id, None)

    def _drop_final(self) -> None:
        if self.final:
            self.final_reviews += 1
            self._return_carried(self.final)
            self._withdraw_questions(())
            self.final, self.final_is_outdated = None, False

    def _set_aside(self, fact: SetAside) -> None:
        self.findings.add(fact.finding)
        # A finding that was sent to be fixed may be parked, and is then listed once.
        if fact.finding.id in self.findings.sent_back:
            self._take_off_list({fact.finding.id})
        self.set_aside.append(fact)

    def _replace_deferred(self, judged: facts.RoundJudged) -> None:
        """Where each verdict is on the whole change, it replaces what earlier ones deferred."""
        if judged.since and not self.started.kind.has_final_review:
            outdated = {fact.finding.id for fact in self.listed()[: self._listed_before]}
            self.findings.not_repeated |= outdated
            self._take_off_list(outdated)
            self._listed_before = len(self.set_aside)

    def _take_off_list(self, ids: Collection[str]) -> None:
        self.set_aside = [fact for fact in self.listed() if fact.finding.id not in ids]

    def _settle(self, work_item: str) -> None:
        """Once work has landed, the findings that it began with and closed are fixed."""
        if request := self.user.requests.get(work_item):
            self._drop_final()
            self.synced = request.base or self.synced
            if request.base:  # the target's commits would count as new
                self.last_verdict = ""
        if not (work_item in self.opened and (began := self.opened[work_item].start.open)):
            return
        left = {finding.id: finding for finding in self.loop_of(work_item).open}
        fixed = {finding.id for finding in began} - left.keys()
        if request and isinstance(request.overruled, facts.Parked | facts.Carried) and fixed:
            fixed |= {request.overruled.finding.id} - left.keys()
        fixed -= self.parked()
        self.findings.fixed |= fixed
        self._take_off_list(fixed)
        unmet = self.user.unmet | {id: finding for id, finding in left.items() if finding.required}
        self.user.unmet = {id: finding for id, finding in unmet.items() if id not in fixed}
        self.carried = {id: fact for id, fact in self.carried.items() if id not in fixed}

    def _request(self, request: facts.Requested) -> None:
        self.findings.send_back(request.findings)
        wanted = {finding.id for finding in request.findings}
        for id, ruling in self.rulings_by_id().items():
            if isinstance(ruling, facts.Parked) and ruling.finding.id in wanted:
                self.retired.add(id)
        self.finished = self.stopped = None

    def _overrule(self, fact: facts.Overruled) -> None:
        ruling = self.rulings_by_id()[fact.ruling]
        self.retired.add(fact.ruling)
        replaces = self.user.overruled.get(fact.ruling, "")
        self.user.overruled[fact.ruling] = fact.text
        self.user.withdraw_overruling(ruling, started=self.opened)
        if isinstance(ruling, facts.Carried):
            self.carried.pop(ruling.finding.id, None)
            self.findings.stay_fixed.pop(ruling.finding.id, None)
        finding = Finding(
            id=self.findings.unused_id(f"user:{fact.ruling}-{digest(fact.text)[:4]}"),
            severity="important",
            text=fact.text,
            required=True,
        )
        started = (*self.completed, *self.underway)
        touched = tuple(id for id in started if not ruling.named or id in ruling.named)
        repair = facts.Requested(
            tasks=touched, kind="fix", findings=(finding,), overruled=ruling, replaces=replaces
        )
        if touched or isinstance(ruling, facts.Parked):
            self.apply(repair)
        else:
            self.user.instructions.append(repair)

    def _forget_outcome(self, id: str) -> None:
        """Forgets what became of a finding, so that only its new ruling counts."""
        self.findings.fixed.discard(id)
        self._take_off_list({id})
        self.carried.pop(id, None)
        self.user.unmet.pop(id, None)
        earlier = self.rulings_by_id().items()
        self.retired |= {name for name, r in earlier if r.proved and r.proved.id == id}

    def _remove(self, removed: Collection[facts.RemovedTask]) -> None:
        if not removed:
            return
        self.user.removed += removed
        self._lapse([task.id for task in removed], by_the_task=False)
        if not (final := self.final) or (
            final.work_item in self.landed and not self.loop_of(final.work_item).open
        ):
            return
        # Which of its findings are about those tasks is for a new final review to say.
        loops = (final.start, *(p.loop for p in self.passes.get(final.work_item, ())))
        still_open = loops[-1:] if final.work_item in self.landed else loops
        self._drop_final()
        for finding in (f for loop in still_open for f in loop.open if not f.required):
            self.findings.lapsed.add(finding.id)
            self.findings.to_reconsider[finding.id] = finding
            self.carried.pop(finding.id, None)
        self.finished = None

    def _lapse(self, tasks: Collection[str], by_the_task: bool) -> None:
        """Ends the rulings and findings of these tasks.

        With `by_the_task`, only those that their own work gave rise to.
        """
        gone = set(tasks)
        for id, ruling in self.rulings_by_id().items():
            if (own := ruling.tasks or (() if by_the_task else ruling.affects)) and gone >= {*own}:
                self.retired.add(id)
        held: list[SetAside | facts.Carried] = [*self.listed(), *self.carried.values()]
        ids = {f.finding.id for f in held if f.tasks and gone.issuperset(self._tasks_now(f))}
        self.findings.lapsed |= ids
        self._take_off_list(ids)
        self.carried = {id: fact for id, fact in self.carried.items() if id not in ids}

    def _tasks_now(self, fact: SetAside | facts.Carried) -> Collection[str]:
        """The plan may have been renumbered since the finding was raised."""
        work_item = Key.of_finding(fact.finding.id).root
        done = self.completed.items()
        return [id for id, by in done if getattr(by, "work_item", None) == work_item] or fact.tasks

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
        if abandoned.work_item not in self.landed:
            taken = {finding.id for finding in abandoned.carried}
            for ruling in self.rulings_in_force().values():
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
            self._set_aside(fact)

    @property
    def base(self) -> Commit:
        """The commit against which the tip shows the run's own change."""
        return self.synced or self.started.base

    def listed(self) -> list[SetAside]:
        """The findings that are deferred or parked."""
        return cast(list[SetAside], self.set_aside)

    def parked(self) -> set[str]:
        """The ids of the findings that a ruling in force parks."""
        rulings = self.rulings_in_force().values()
        return {ruling.finding.id for ruling in rulings if isinstance(ruling, facts.Parked)}

    def rulings_by_id(self) -> dict[str, facts.Ruling]:
        return {facts.ruling_id(number): ruling for number, ruling in enumerate(self.rulings, 1)}

    def rulings_in_force(self) -> dict[str, facts.Ruling]:
        skipped = {task.id for task in self.skipped_by_user()}
        return {
            id: ruling
            for id, ruling in self.rulings_by_id().items()
            if id not in self.retired and not (ruling.named and skipped.issuperset(ruling.named))
        }

    def is_current(self, work_item: str) -> bool:
        """Whether the work item is the one that a resumed run would go on with."""
        tasks = self.opened[work_item].tasks if work_item in self.opened else ()
        current = (self.final, *map(self.underway.get, tasks))
        return work_item in (*(o.work_item for o in current if o), *self.open_requests())

    def open_requests(self) -> list[str]:
        return [work_item for work_item in self.user.requests if work_item not in self.landed]

    def loop_of(self, work_item: str) -> LoopState:
        passes = self.passes.get(work_item)
        loop = passes[-1].loop if passes else self.opened[work_item].start
        if work_item in self.edited:
            return loop.replace(head=self.edited[work_item], judged=False)
        return loop

    def attempts(self) -> list[facts.RoundJudged]:
        """The judged attempts of a workflow that has no final review."""
        if self.started.kind.has_final_review:
            return []
        return [judged for passes in self.passes.values() for judged in passes]

    def by_hand(self) -> dict[str, str]:
        """What only a person can verify in the work that stands, and where it was raised."""
        kept = (s for s in self.passes if Key(s).root in self.landed or self.is_current(s))
        last = (self.passes[work_item][-1] for work_item in kept if not self._was_redone(work_item))
        return {text: judged.label for judged in last for text in judged.loop.by_hand}

    def _was_redone(self, work_item: str) -> bool:
        tasks = self.opened[work_item].tasks
        done = (getattr(self.completed.get(task), "work_item", None) for task in tasks)
        return any(other not in (None, Key(work_item).root) for other in done)

    def never_passed(self) -> tuple[str, ...]:
        """The run's checks that were failing before it, and have not passed since."""
        return tuple(check for check in self.never_green if check in self.checks + self.setup)

    def is_skipped(self, card: PlannedTask) -> bool:
        touched = card.id in self.underway or card.id in self.completed
        is_ticked = card.done and not touched and not self.reopenings[card.id]
        return is_ticked or self._is_skipped_by_user(card)

    def _is_skipped_by_user(self, task: PlannedTask) -> bool:
        if not self.user.skip_of(task) or task.id in self.completed:
            return False
        # Work that has landed, or whose commits are in the user's checkout, has to be finished.
        opened = self.underway.get(task.id)
        return not (opened and (opened.work_item in self.landed or self.started.in_place))

    def skipped_by_user(self) -> list[PlannedTask]:
        tasks = (self.plan.by_id.get(id) for id in self.user.skips)
        return [task for task in tasks if task and self._is_skipped_by_user(task)]

    def skipped(self) -> list[PlannedTask]:
        return list(filter(self.is_skipped, self.plan.tasks))

    def pending(self) -> list[PlannedTask]:
        tasks = self.plan.tasks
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
        return tuple(found.text for found in earlier_decisions(self, tasks) if not found.outranked)
