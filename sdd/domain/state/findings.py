"""Every finding of a run, and the facts that move each through its life."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import count

from sdd.domain import facts
from sdd.domain.findings import Finding
from sdd.domain.findings.life import Life, SetAside, Status
from sdd.domain.keys import Key
from sdd.domain.ledger import label_of
from sdd.domain.state.tasks import Tasks
from sdd.domain.state.user import UserInput
from sdd.domain.state.work import WorkItems

_TAKEN_OUT = "the user took a task out"
_REPLACED = "a later verdict replaced the one that raised it"


@dataclass
class Findings:
    _user: UserInput
    _work: WorkItems
    _tasks: Tasks
    lives: dict[str, Life] = field(default_factory=dict)
    """By id, in the order in which the findings were first recorded."""
    to_reconsider: list[Finding] = field(default_factory=list)
    """Lapsed findings of a final review, which may have been about other tasks."""
    _judges_all_again: bool = False
    """Each verdict is on the whole change, so it replaces what the last one set aside."""
    _set_aside_before: list[Life] = field(default_factory=list)

    def apply(self, fact: facts.Fact) -> None:
        match fact:
            case facts.Started():
                self._judges_all_again = not fact.kind.has_final_review
            case facts.WorkStarted():
                self._hand_to(fact)
            case facts.RoundJudged():
                self._take_pass(fact)
            case facts.Deferred() | facts.Imported(means="set aside"):
                self._record(fact.finding, fact.label, fact.tasks).move("deferred", fact)
            case facts.Parked():
                self._record(fact.finding, fact.label, fact.tasks).move("parked", fact, fact.why)
            case facts.Carried():
                life = self._record(fact.finding, fact.label, fact.tasks)
                life.move("carried", fact, "waits for the next dispatch")
                life.carried_by = fact
            case facts.Requested() | facts.RequestRestarted():
                self._send_back(*list(self._user.requests.items())[-1])
            case facts.Landed() if fact.work_item in self._work.opened:
                self._settle(self._work.opened[fact.work_item])
            case facts.Abandoned():
                self._lapse(fact.tasks)
            case facts.PlanRead() if fact.removed:
                self._lapse([task.id for task in fact.removed])
                if self._work.final and self._work.ends_final(fact):
                    self._lapse_final(self._work.final.work_item)
            case facts.RequirementsListed():
                withdrawn = {requirement.id for requirement in fact.withdrawn}
                for life in self.lives.values():
                    if life.finding.requirement in withdrawn:
                        life.move("lapsed", detail="its requirement was withdrawn")
            case facts.Probed():
                self._close_met(fact)
            case facts.Finished():
                self._report(fact)

    def _record(self, finding: Finding, label: str, tasks: tuple[str, ...]) -> Life:
        if finding.id not in self.lives:
            short_id = self.short_ids_with([finding])[finding.id]
            work_item = Key.of_finding(finding.id)
            self.lives[finding.id] = Life(finding, short_id, label, tasks, work_item)
        self.lives[finding.id].finding = finding
        return self.lives[finding.id]

    def _hand_to(self, opened: facts.WorkStarted) -> None:
        into = f"into {label_of(opened.tasks).lower()}, whose review checks it"
        for life in self._known(finding.id for finding in opened.carried):
            life.move("handed on", life.carried_by, into)
            life.work_item = opened.work_item
        for finding in opened.start.open:
            life = self._record(finding, Key(opened.work_item).label, ())
            life.work_item = opened.work_item
            # Only the user takes a finding out of the park.
            if life.status != "parked" or opened.work_item in self._user.requests:
                life.move("open")

    def _take_pass(self, judged: facts.RoundJudged) -> None:
        for finding in judged.raised:
            life = self._record(finding, judged.label, judged.tasks)
            life.work_item = judged.work_item
            life.move("open")
        for finding in (*judged.loop.open, *judged.proved_fixed):
            if finding.id in self.lives:
                self.lives[finding.id].finding = finding
        for life in self._known(judged.addressed):
            life.move("addressed", judged, self._where(life, judged))
        if judged.since and self._judges_all_again:
            for life in self._set_aside_before:
                life.move("dropped", detail=_REPLACED)
            self._set_aside_before = self.having("deferred", "parked")

    def _where(self, life: Life, judged: facts.RoundJudged) -> str:
        if judged.work_item in self._user.requests:
            return f"in {judged.label.lower()}, fix round {judged.loop.round}"
        if judged.work_item == Key.of_finding(life.finding.id):
            return f"in fix round {judged.loop.round}"
        if self._judges_all_again:
            return f"after feedback, in attempt {judged.loop.round + 1}"
        return f"in final fix round {judged.loop.round}"

    def _send_back(self, work_item: str, request: facts.Requested) -> None:
        for finding in request.findings:
            life = self._record(finding, Key(work_item).label, ())
            life.work_item, life.sent_back, life.carried_by = work_item, True, None
            life.move("open")

    def _settle(self, landed: facts.WorkStarted) -> None:
        for life in self._known(finding.id for finding in landed.start.open):
            life.move("fixed", life.cause, life.detail)
        for life in self.having("overruled"):
            if self.status(life.overruled_by) == "fixed":
                life.move("fixed", detail=life.detail)

    def _close_met(self, probed: facts.Probed) -> None:
        """Later work may meet a requirement whose failure was parked."""
        passed = {(r.id, r.probe) for r in probed.requirements if r.run and r.run.passed}
        for life in self.having("parked"):
            if (life.finding.requirement, life.finding.repro) in passed:
                life.move("open")
                life.move("addressed", detail="later, as its probe passes")

    def _lapse(self, tasks: Collection[str]) -> None:
        for life in self.having("deferred", "parked", "carried", "overruled"):
            own = self._tasks.completed_by(Key.of_finding(life.finding.id)) or life.tasks
            if life.cause and life.cause.tasks and set(tasks).issuperset(own):
                life.move("lapsed", detail=_TAKEN_OUT)

    def _lapse_final(self, final: str) -> None:
        for life in self.having("open", "carried", "addressed"):
            is_mended = life.status == "addressed" and final in self._work.landed
            if life.work_item == final and not (is_mended or life.finding.required):
                life.move("lapsed", detail=_TAKEN_OUT)
                self.to_reconsider.append(life.finding)

    def _report(self, finished: facts.Finished) -> None:
        still_open = {finding.id for finding in finished.open}
        for life in self.having("open"):
            if life.finding.id in still_open:
                continue
            if life.reported:
                life.move("dropped", detail=_REPLACED)
            elif life.finding.source == "check" and not finished.require_green:
                life.move("dropped", detail="the user allows checks that failed before the run")
        for finding in finished.open:
            life = self._record(finding, "Result", ())
            if life.status not in ("carried", "parked"):
                life.move("open")
            life.reported = True

    def overrule(self, ruling: facts.Ruling, words: Finding, earlier: list[Finding]) -> None:
        """The user's `words` replace the ruling, and their `earlier` words on it."""
        for life in self._known(finding.id for finding in earlier):
            if life.work_item not in self._work.open_requests():
                life.move("dropped", detail="the user overruled that ruling again")
        if isinstance(ruling, facts.Parked | facts.Carried):
            life = self.lives[ruling.finding.id]
            if ruling is life.cause or ruling is life.carried_by:  # no later one has replaced it
                life.overruled_by, life.carried_by = words.id, None
                life.move("overruled", ruling, "as the user overruled it")

    def _known(self, ids: Iterable[str]) -> list[Life]:
        return [self.lives[id] for id in ids if id in self.lives]

    def status(self, id: str) -> Status | None:
        return self.lives[id].status if id in self.lives else None

    def having(self, *statuses: Status) -> list[Life]:
        return [life for life in self.lives.values() if life.status in statuses]

    def set_aside(self) -> list[SetAside]:
        """The facts that defer or park a finding, and still hold."""
        return [life.set_aside for life in self.lives.values() if life.set_aside]

    def carried(self) -> tuple[Finding, ...]:
        """What the next work item takes up: each with its ruling, once its tasks are complete."""
        rulings = (
            life.carried_by
            for life in self.lives.values()
            if life.carried_by
            if life.status == "carried" or self._work.is_abandoned(life.work_item)
        )
        return tuple(
            ruling.finding.replace(text=f"{ruling.finding.text} Ruling: {ruling.what}")
            for ruling in rulings
            if all(task in self._tasks.completed for task in ruling.tasks)
        )

    def left_over(self) -> tuple[Finding, ...]:
        """What only a final review takes up.

        That is what the user asked for and did not get, and the findings of an earlier final
        review whose fixes never landed.
        """
        unmet = (
            life.finding
            for life in self.having("open")
            if life.finding.required and life.work_item in self._work.landed
        )
        interrupted = (
            life.finding
            for life in self.having("open", "addressed")
            if life.finding.source == "judge" and Key(life.work_item).is_final
            if self._work.is_abandoned(life.work_item)
        )
        return (*interrupted, *unmet)

    def short_id(self, id: str) -> str:
        return self.lives[id].short_id

    def short_ids_with(self, findings: Iterable[Finding]) -> dict[str, str]:
        """The short ids that these findings have, or get when they are recorded next."""
        numbers = count(len(self.lives) + 1)
        return {
            found.id: self.short_id(found.id) if found.id in self.lives else f"F{next(numbers)}"
            for found in findings
        }

    def unused_id(self, id: str) -> str:
        """The user may ask again for what was fixed before, and that is a new finding."""
        ids = (f"{id}-{number}" if number > 1 else id for number in count(1))
        return next(id for id in ids if self.status(id) != "fixed")

    def named(self, name: str) -> Life | None:
        """By either of its ids."""
        by_short_id = {life.short_id: life for life in self.lives.values()}
        return self.lives.get(name) or by_short_id.get(name.upper())
