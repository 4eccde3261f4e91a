"""The current state of a run, built by applying its facts in order.

Each subject is a class with its own `apply`, and reads only the subjects that it is given.
"""

from sdd.domain import facts
from sdd.domain.attempts import RunUsage
from sdd.domain.budget import default_budget
from sdd.domain.findings import CheckRun, Finding
from sdd.domain.frozen import BlobId, Commit, digest
from sdd.domain.plan_snapshot import Document, PlanSnapshot
from sdd.domain.state.checks import Checks
from sdd.domain.state.commands import Commands
from sdd.domain.state.findings import Findings
from sdd.domain.state.proofs import Proofs
from sdd.domain.state.questions import Questions
from sdd.domain.state.requirements import Requirements
from sdd.domain.state.rulings import Rulings
from sdd.domain.state.tasks import Tasks
from sdd.domain.state.user import UserInput
from sdd.domain.state.work import WorkItems


class State:
    started: facts.Started
    tip: Commit

    def __init__(self) -> None:
        self.user = UserInput()
        self.work = WorkItems(self.user)
        self.tasks = Tasks(self.user, self.work)
        self.rulings = Rulings(self.tasks)
        self.questions = Questions(self.work)
        self.findings = Findings(self.user, self.work, self.tasks)
        self.proofs = Proofs(self.rulings)
        self.requirements = Requirements()
        self.checks = Checks()
        self.commands = Commands()
        self.usage = RunUsage()

        self.synced: Commit | None = None
        """The newest commit of the target branch that has been merged in."""
        self.configured = facts.Configured()
        self.default_budget = default_budget(tasks=1)
        self.triage: facts.Triaged | None = None
        self.feedback: list[facts.Feedback] = []
        self.draft: facts.PlanDrafted | None = None
        self.drafts = 0
        """How often `draft` has changed."""
        self.plan_feedback: list[str] = []
        self.earlier_runs: Document | None = None
        self.files: dict[str, BlobId] = {}
        self.stopped: str | None = None
        self.finished: facts.Finished | None = None

    def apply(self, fact: facts.Fact, at: float = 0) -> None:
        if isinstance(fact, facts.AttemptFact):  # most facts are, and no subject reads them
            self.usage.apply(fact, at)
            if isinstance(fact, facts.AttemptStarted):
                self.stopped = None
                self.files.update({doc.file: doc.blob for doc in fact.documents})
            return
        if isinstance(fact, facts.Reading):
            self.apply(fact.read, at)
        self.usage.cut_off(fact)
        self.user.apply(fact)
        self._apply_to_run(fact)
        # A subject comes before those that it reads, so it sees them as they were before the fact.
        self.findings.apply(fact)
        self.proofs.apply(fact)
        self.questions.apply(fact)
        self.rulings.apply(fact)
        self.tasks.apply(fact)
        self.work.apply(fact)
        self.requirements.apply(fact)
        self.checks.apply(fact)
        self.commands.apply(fact)
        if isinstance(fact, facts.PlanRead) and self.tasks.pending():
            self.finished = None
        elif isinstance(fact, facts.Overruled):
            self._request_repair(fact)

    def _apply_to_run(self, fact: facts.Fact) -> None:
        match fact:
            case facts.Started():
                self.started, self.tip = fact, fact.base
                self.default_budget = default_budget(fact.kind.budgeted_tasks)
            case facts.PlanMoved():
                self.started = self.started.replace(source=fact.source)
            case facts.TurnTaken(base=base, user_branch=user_branch):
                self.started = self.started.replace(
                    base=base, user_branch=user_branch, queued=False
                )
                self.tip = base
            case facts.FixesAsked():
                self.started, self.finished = self.started.replace(branch=fact.branch), None
            case facts.PlanRead():
                self.user.follow_plan(self.plan, fact.plan)
                self.default_budget = default_budget(len(fact.plan.tasks))
                decided = len(self.rulings.all), len(self.questions.answers)
                self.user.edits.update(dict.fromkeys(fact.edited, decided))
                self.stopped = None
                if self.work.ends_final(fact) or self._may_change_requirements(fact):
                    self.finished = None
            case facts.Landed():
                self.tip = fact.tip
                if request := self.user.requests.get(fact.work_item):
                    self.synced = request.base or self.synced
            case facts.Configured():
                self.configured = fact
            case facts.DocumentSaved():
                self.files[fact.document.file] = fact.document.blob
                if isinstance(fact, facts.EarlierRunsRead):
                    self.earlier_runs = fact.document
            case facts.Triaged():
                self.triage = fact
            case facts.PlanDrafted():
                self.draft, self.drafts = fact, self.drafts + 1
            case facts.PlanFeedback():
                self.plan_feedback.append(fact.text)
                self.finished = None
            case facts.Feedback():
                self.feedback.append(fact)
                self.finished = None
            case facts.RoundJudged() | facts.ChecksAdded() | facts.FinalReviewOutdated():
                self.finished = None
            case facts.Reopened() | facts.Requested():
                self.finished = self.stopped = None
            case facts.Answer() if fact.question in self.questions.by_id:
                self.stopped = None
            case facts.RunPaused():
                self.stopped = fact.reason
            case facts.Finished():
                self.finished, self.stopped = fact, None

    def _may_change_requirements(self, read: facts.PlanRead) -> bool:
        is_edited = read.edited or read.removed or not read.plan.says_the_same(self.plan)
        return bool(self.requirements.listings and is_edited)

    def _request_repair(self, fact: facts.Overruled) -> None:
        """An overruling is a request to fix whatever was built on the ruling."""
        ruling = self.rulings.by_id()[fact.ruling]
        replaces = self.user.overruled.get(fact.ruling, "")
        self.user.overruled[fact.ruling] = fact.text
        withdrawn = self.user.withdraw_overruling(ruling, started=self.work.opened)
        finding = Finding(
            id=self.findings.unused_id(f"user:{fact.ruling}-{digest(fact.text)[:4]}"),
            severity="important",
            text=fact.text,
            required=True,
        )
        self.findings.overrule(ruling, finding, withdrawn)
        started = (*self.tasks.completed, *self.work.underway)
        touched = tuple(id for id in started if not ruling.named or id in ruling.named)
        repair = facts.Requested(
            tasks=touched, kind="fix", findings=(finding,), overruled=ruling, replaces=replaces
        )
        if isinstance(ruling, facts.Reading):  # its repair is to read the plan again
            self.user.instructions.append(repair)
            self.tasks.reading_overruled = True
            self.finished = self.stopped = None
        elif touched or isinstance(ruling, facts.Parked):
            self.apply(repair)
        else:
            self.user.instructions.append(repair)

    @property
    def plan(self) -> PlanSnapshot:
        return self.tasks.plan

    @property
    def base(self) -> Commit:
        """The commit against which the tip shows the run's own change."""
        return self.synced or self.started.base

    def last_checks(self) -> tuple[CheckRun, ...]:
        """The checks of the work that the verdict is on."""
        return self.work.loop_of(self.work.final.work_item).checks if self.work.final else ()

    def attempts(self) -> list[facts.RoundJudged]:
        """The judged attempts of a workflow that has no final review."""
        if self.started.kind.has_final_review:
            return []
        return [judged for passes in self.work.passes.values() for judged in passes]
