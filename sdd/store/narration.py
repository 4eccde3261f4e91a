"""The ledger lines that a fact cannot write alone, because they need a time, a cost or an id.

They are written once, when the fact enters the journal, from the state just before it.
"""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sdd.domain import facts
from sdd.domain.attempts import Attempt
from sdd.domain.findings import Finding
from sdd.domain.frozen import BlobId
from sdd.domain.keys import Key
from sdd.domain.ledger import DECISION, DETAIL
from sdd.domain.outcomes import outcome_of
from sdd.domain.roles import ROLES
from sdd.domain.state import State
from sdd.domain.text import count, dollars, elapsed, one_line
from sdd.store.journal import Entry

_FROM_THE_USER = (
    facts.SentByUser,
    facts.Feedback,
    facts.CheckpointPassed,
    facts.Requested,
    facts.FixesAsked,
    facts.TranscriptsRemoved,
)
_LEGEND = (
    f"{DETAIL}a dispatch is one request to an agent; a ruling gives what was decided, why, and "
    "last the cost if that is wrong"
)
_TOPICS = {
    "concerns": "The implementer doubted",
    "unverified": "The reviewer could not verify",
    "unconfirmed": "Whether this finding is real",
    "plan-mandated": "The plan itself orders this defect",
    "maybe-wanted": "Whether the user's words accept this proved defect",
    "breaker": "Still open after the last fix round",
}


@dataclass(frozen=True)
class Narrator:
    state: State
    read: Callable[[BlobId], str]
    started_at: float

    def lines(self, entry: Entry) -> list[str]:
        """The entry's own lines, with the others around them."""
        cut_off = [self._dispatch(a, None) for a in self.state.usage.cut_off_by(entry.fact)]
        own = self._with_findings(entry.fact, entry.lines)
        return [*cut_off, *self._around(entry, own), *self._short_id(entry.fact)]

    def _short_id(self, fact: facts.Fact) -> Iterator[str]:
        """These facts' own lines have a stable form, with no place for the id."""
        if isinstance(fact, facts.Deferred | facts.Parked | facts.Carried):
            [id] = self.state.findings.short_ids_with([fact.finding]).values()
            yield f"{DETAIL}this is finding {id}"

    def _with_findings(self, fact: facts.Fact, own: list[str]) -> list[str]:
        """Names the fact's findings by their short ids."""
        findings = self.state.findings
        match fact:
            case facts.RoundJudged(raised=raised):
                ids = findings.short_ids_with(raised)
                said = (f"finding {ids[f.id]} ({f.severity}): {f.in_full}" for f in raised)
                return [*own, *(f"{fact.label}: {line}" for line in said)]
            case facts.ReproRun(finding=id):
                # A finding is numbered once it stands, which is after its reproduction has run.
                is_known = id in findings.lives
                name = f"finding {findings.short_id(id)}" if is_known else "a new finding"
                return [fact.headline(name), *own]
            case facts.Requested(kind="fix", findings=wanted):
                ids = findings.short_ids_with(wanted)
                return [f"User: asks to fix {ids[f.id]}: {f.in_short}" for f in wanted]
        return own

    def _around(self, entry: Entry, own: list[str]) -> Iterable[str]:
        fact, when, state = entry.fact, moment(entry.at), self.state
        match fact:
            case facts.AttemptEnded():
                attempt = state.usage.of(fact.step, fact.cache_key).attempts[fact.attempt]
                return [self._dispatch(attempt, fact, entry.at)]
            case facts.CommandStarted():
                return self._command(fact, when)
            case facts.Interrupted():
                since = f"after {moment(fact.last_seen)}" if fact.last_seen else f"at {when}"
                return [f"Interrupted: {since}; {one_line(fact.cause, 400)}"]
            case facts.Configured():
                return _settings(state.configured, fact)
            case facts.Ruling() if not entry.is_imported:
                return [*own[:-1], self._decision(Key(entry.key), fact, when), own[-1]]
            case facts.WorkStarted() if fact.work_item in state.user.requests:
                is_repair = state.user.requests[fact.work_item].overruled
                return [*own, *(_purpose(found, bool(is_repair)) for found in fact.start.open)]
            case facts.WorkStarted():
                tasks = (state.plan.by_id.get(id) for id in fact.tasks if not fact.merging)
                return [*own, *(f'{DETAIL}task {t.id} is "{t.title}"' for t in tasks if t)]
            case facts.Completed():
                return [*own, f"{DETAIL}completed at {when}; {self._of_work(fact.work_item)}"]
            case facts.RunPaused() | facts.Question():
                return [*own, f"{DETAIL}at {when}, with {_cost(state.usage.attempts)} spent"]
            case facts.Finished():
                return [*own[:-1], *self._totals(entry.at), own[-1]]
            case _ if own and _is_users_act(fact):
                name = fact.by if isinstance(fact, facts.SentByUser) else ""
                return [*own, f"{DETAIL}by {name or 'the user'}, at {when}"]
        return own

    def _command(self, fact: facts.CommandStarted, when: str) -> list[str]:
        state, started = self.state, self.state.started
        who = f"at {when}, by {fact.user or 'the user'}"
        if state.commands.count or state.work.opened or state.usage.attempts:
            return [f"Resumed: {who}, with {_cost(state.usage.attempts)} spent so far"]
        base = f"commit {started.base[:7]}" if started.commits else "the files in the checkout"
        where = f" on {started.user_branch}" if started.user_branch else ""
        work = f"; the work goes on the branch {started.branch}" if started.branch else ""
        return [f"Started: {who}, from {base}{where}{work}", _LEGEND]

    def _dispatch(self, attempt: Attempt, ended: facts.AttemptEnded | None, at: float = 0) -> str:
        began, seconds = attempt.began, (at or attempt.seen_at) - attempt.began_at
        at_least = "" if ended else "at least "
        who = f"{began.role}{self._subject(began)}, on {began.model}"
        if began.in_place_of:
            who += f" ({began.backend}) in place of {began.in_place_of}"
        used = f"{at_least}{elapsed(max(seconds, 0))}, {at_least}{_cost([attempt])}"
        return (
            f"{DETAIL}dispatch {attempt.number} at {moment(attempt.began_at)}: {who}; {used}; "
            f"{one_line(self._outcome(began, ended), 400)}"
        )

    def _subject(self, began: facts.AttemptStarted) -> str:
        root, state = Key(began.step).root, self.state
        opened = state.work.opened.get(root)
        work_item = ""
        if tasks := opened.tasks if opened else began.tasks:
            work_item = f" for task {', '.join(tasks)}"
        elif root in state.user.requests:
            work_item = f" for {root.label.lower()}"
        elif opened and state.started.kind.has_final_review and began.role != "final-reviewer":
            work_item = " for the final review"
        if not state.started.kind.has_final_review:
            return f"{work_item} in attempt {began.round + 1}" if opened else work_item
        return f"{work_item} in fix round {began.round}" if began.round else work_item

    def _outcome(self, began: facts.AttemptStarted, ended: facts.AttemptEnded | None) -> str:
        if not ended:
            return "interrupted before it gave a result"
        if ended.result:
            return outcome_of(ROLES[began.role].result, json.loads(self.read(ended.result)))
        said = {
            "waiting": "the provider failed, so sdd waits",
            "moved": "the provider failed, so another model takes over",
        }
        return ": ".join(filter(None, (said.get(ended.outcome, ended.outcome), ended.detail)))

    def _decision(self, key: Key, ruling: facts.Ruling, when: str) -> str:
        id = facts.ruling_id(len(self.state.rulings.all) + 1)
        if tasks := ruling.tasks or ruling.affects:
            scope = f"task {', '.join(tasks)}"
        elif key.root in self.state.user.requests:
            scope = key.root.label.lower()
        else:
            scope = "the final review" if key.is_final else "the whole run"
        is_preflight = key.root == "preflight"
        who = "pre-flight" if is_preflight else "the arbiter"
        who = "the planner" if isinstance(ruling, facts.PlannersAnswer) else who
        for attempt in reversed(self.state.usage.attempts):
            began = attempt.began
            if began.role == "preflight" if is_preflight else began.step == key.parent:
                who += f" ({began.model}, dispatch {attempt.number})"
                break
        chose = f', which chose "{ruling.action}"' if ruling.action else ""
        if isinstance(ruling, facts.Parked):  # its own line leaves this out
            chose += f" ({ruling.what})"
        lead = _TOPICS.get(ruling.topic, "")
        question = ": ".join(filter(None, (lead, ruling.question or ruling.about)))
        return f"{DECISION}{id}, for {scope}, at {when}, by {who}{chose}. Question: {question}"

    def _of_work(self, work_item: str) -> str:
        prefix = f"{work_item}/"
        attempts = [a for a in self.state.usage.attempts if a.began.step.startswith(prefix)]
        writers = (a.began.model for a in attempts if ROLES[a.began.role].kind == "writes")
        if not (models := list(dict.fromkeys(reversed(list(writers))))):
            return _usage(attempts)
        earlier = f" (earlier tries: {', '.join(models[1:])})" if len(models) > 1 else ""
        return f"last written by {models[0]}{earlier}; {_usage(attempts)}"

    def _totals(self, at: float) -> Iterator[str]:
        attempts = self.state.usage.attempts
        lasted = elapsed(max(at - self.started_at, 0))
        yield f"Totals: {_usage(attempts)}; ended at {moment(at)}, {lasted} after the start"
        if cut_off := sum(not attempt.ended for attempt in attempts):
            yield f"{DETAIL}{count(cut_off, 'interrupted dispatch')} may have cost more than that"
        for group in ("role", "model"):
            groups: dict[str, list[Attempt]] = {}
            for attempt in attempts:
                groups.setdefault(getattr(attempt.began, group), []).append(attempt)
            yield from (f"{DETAIL}{group} {name}: {_usage(some)}" for name, some in groups.items())


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %z", time.localtime(at))


def _is_users_act(fact: facts.Fact) -> bool:
    if isinstance(fact, facts.Notice):
        return fact.label == "Finish"
    if isinstance(fact, facts.PlanRead):
        return fact.accepted or bool(fact.edited or fact.removed)
    is_redo = isinstance(fact, facts.Reopened) and fact.why == facts.REDO
    return is_redo or isinstance(fact, _FROM_THE_USER)


def _settings(before: facts.Configured, now: facts.Configured) -> list[str]:
    def limits(settings: facts.Configured) -> str:
        budget = (
            "the default budget"
            if settings.budget is None
            else f"budget {dollars(settings.budget)}"
        )
        model = f", model {settings.model}" if settings.model else ""
        effort = f", effort {settings.effort}" if settings.effort else ""
        return f"{budget}, highest tier {settings.max_tier}{model}{effort}"

    return [f"Settings: {limits(now)}"] if limits(now) != limits(before) else []


def _usage(attempts: Sequence[Attempt]) -> str:
    seconds = elapsed(sum(attempt.seen_at - attempt.began_at for attempt in attempts))
    return f"{_cost(attempts)} for {count(len(attempts), 'dispatch')}, which took {seconds}"


def _purpose(finding: Finding, is_repair: bool) -> str:
    is_overruling = is_repair and finding.origin == "user"
    why = "it carries out the user's overruling" if is_overruling else "it is to settle"
    return f"{DETAIL}{why}: {finding.in_short}"


def _cost(attempts: Sequence[Attempt]) -> str:
    is_unpriced = any(attempt.is_unpriced for attempt in attempts)
    is_estimated = any(attempt.is_estimated for attempt in attempts)
    total = dollars(sum(attempt.cost_usd for attempt in attempts))
    estimated = " (estimated)" if is_estimated else ""
    unpriced = " plus usage with no known price" if is_unpriced else ""
    return total + estimated + unpriced
