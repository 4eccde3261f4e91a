"""`sdd do`: one task, judged by a rubric that was written without sight of the attempt."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Finished, Triaged
from sdd.domain.results import JudgeResult, Rubric, TriageResult
from sdd.domain.standing import Standing
from sdd.domain.state import State
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.terms import Terms
from sdd.domain.tiers import Ladder, above
from sdd.flows.checks import adopt_checks
from sdd.flows.cold import ColdPolicy, ending, open_subject, reader, relisted, together
from sdd.flows.context import Context, consult
from sdd.flows.converge import Assessment, converge
from sdd.flows.subject import Subject
from sdd.flows.write import write

RETRIES = 3
PASS, FLOOR = 4.0, 3.0
_MAX_WEIGHT = 1e9
"""An infinite weight would make the mean NaN."""


@dataclass(frozen=True)
class DoPolicy(ColdPolicy):
    strict: bool = False
    rubric: Rubric | None = None

    def next_round(self, subject: Subject, standing: Standing) -> Standing:
        tier = above(standing.tier) if standing.escalate else standing.tier
        return standing.but(tier=subject.ladder.allow(tier))

    def judge(self, subject: Subject, standing: Standing) -> Dispatch:
        judge = subject.dispatch("judge", standing.tier, standing, since=subject.opened.base)
        return judge.telling(rubric=self.rubric)

    def assess(self, standing: Standing, reply: Reply, ids: Iterator[str]) -> Assessment:
        result = reply.read(JudgeResult)
        checklist = enumerate(self.rubric.checklist if self.rubric else (), 1)
        missed = [item for n, item in checklist if item.essential and n in result.checklist_failed]
        score = 1.0 if missed else min(result.score, _weighted_mean(result, self.rubric))
        verdict = self._verdict(score, result)

        found: list[tuple[str, str]] = [(issue.severity, issue.text) for issue in result.issues]
        found += [("critical", f"An essential item is not met: {item.text}") for item in missed]
        if verdict == "FAIL" and not found:
            evidence = " ".join(f"{c.name}: {c.evidence}" for c in result.criteria)
            found = [("high", f"The judge found the work wanting, and named no issue. {evidence}")]
        standing = relisted(standing, ids, found).but(
            score=score, verdict=verdict, escalate=score < FLOOR or result.misunderstood
        )
        if verdict == "FAIL":
            return Assessment(standing)
        return Assessment(standing.but(open=()), minor=standing.open)

    def _verdict(self, score: float, result: JudgeResult) -> str:
        broken = any(i.severity == "critical" or i.breaks_requirement for i in result.issues)
        if broken or result.misunderstood or score < FLOOR:
            return "FAIL"
        if score >= PASS:
            return "PASS"
        nitpicks = all(issue.severity in ("low", "medium") for issue in result.issues)
        return "ACCEPTED" if nitpicks and not self.strict else "FAIL"


def _weighted_mean(result: JudgeResult, rubric: Rubric | None) -> float:
    """Of the criteria that the judge scored, rounded down; with none, its stated score."""
    criteria = rubric.criteria if rubric else ()
    weights = {c.name.strip().casefold(): min(c.weight, _MAX_WEIGHT) for c in criteria}
    usual = sum(weights.values()) / len(weights) if weights else 1  # for a name not in the rubric
    scores: dict[str, float] = {}
    for criterion in result.criteria:
        if criterion.score is not None:
            name = criterion.name.strip().casefold()
            scores[name] = min(criterion.score, scores.get(name, criterion.score))
    if not scores:
        return result.score
    total = sum(weights.get(name, usual) for name in scores)
    mean = sum(weights.get(name, usual) / total * score for name, score in scores.items())
    return math.floor(round(mean * 100, 6)) / 100


async def do_task(ctx: Context, terms: Terms, strict: bool) -> Finished:
    state = ctx.state
    await adopt_checks(ctx, state.started.base, terms.checks, terms.setup, declared=True)
    triage = state.triage or await _triage(ctx, terms)
    subject = await _open(ctx, terms, triage)
    policy = DoPolicy(RETRIES, strict=strict)

    meta_judge = reader(state, terms, "meta-judge", triage.rubric_tier)
    if subject.key not in state.passes:  # converge finds this attempt's result on record
        start = subject.opened.start
        attempt = write(ctx, subject, start, policy.writer(subject, start), policy.sorts_concerns)
        await together(consult(ctx, "rubric", meta_judge, subject.label), attempt)
    rubric = (await ctx.do("rubric", meta_judge)).read(Rubric)
    standing = await converge(ctx, subject, replace(policy, rubric=rubric))
    return ending(standing, _options(state, subject, standing))


async def _triage(ctx: Context, terms: Terms) -> Triaged:
    result = TriageResult(tier=terms.ladder.allow("sonnet"), why="--model was given")
    if not terms.ladder.fixed:
        reply = await consult(ctx, "triage", reader(ctx.state, terms, "triage", "sonnet"), "Triage")
        result = reply.read(TriageResult)
    doubtful = result.tie_break or not result.checkable
    triaged = Triaged(result=result, rubric_tier=above(result.tier) if doubtful else result.tier)
    await ctx.note("triaged", triaged)
    return triaged


async def _open(ctx: Context, terms: Terms, triage: Triaged) -> Subject:
    state = ctx.state
    key, head, tier = "do", state.started.base, terms.ladder.allow(triage.result.tier)
    base, earlier_changes = head, ""
    if state.feedback:
        key, latest = f"do~{len(state.feedback)}", state.feedback[-1]
        head, base, earlier_changes = latest.head, latest.base or base, latest.earlier_changes
        earlier = [subject for subject in state.opened if subject != key]
        tier = above(state.standing(earlier[-1]).tier if earlier else tier)
        if terms.ladder.fixed:  # the user's own dissatisfaction outranks --model
            terms = terms.but(ladder=Ladder(ceiling=terms.ladder.ceiling, fixed=tier))
    start = Standing(head=head, tier=terms.ladder.allow(tier), excused=state.never_green)
    feedback = tuple(said.text for said in state.feedback)
    briefing = Briefing(
        persona=triage.result.persona, feedback=feedback, earlier_changes=earlier_changes
    )
    return await open_subject(ctx, terms, key, base, start, briefing)


def _options(state: State, subject: Subject, standing: Standing) -> Iterator[str]:
    wanted_more = any(judged.standing.escalate for judged in state.passes[subject.key])
    if subject.ladder.fixed and wanted_more and standing.tier != "opus":
        yield f"The scores call for a higher tier: try --model {above(standing.tier)}."
    if standing.open:
        yield 'Say what is wrong, for a fresh try one tier up: sdd do --feedback "..."'
        yield "Split the task: sdd plan TASK, then sdd run PLAN.md"
        yield "Keep the change and mend the rest yourself, or revert the files above."
