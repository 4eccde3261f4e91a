"""`sdd do`: one task, judged by a rubric whose author has not seen the attempt."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Finished, Triaged
from sdd.domain.findings import Finding
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.results import JudgeResult, Rubric, TriageResult
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.tiers import TierLimits, above
from sdd.flows.attempts import (
    AttemptPolicy,
    assessed,
    attempt_judge,
    finished_from,
    read_only_dispatch,
    replace_findings,
    start_work,
)
from sdd.flows.checks import adopt_checks
from sdd.flows.context import Context, dispatch_agent, gather_all, notice
from sdd.flows.converge import Assessment, converge
from sdd.flows.implement import implement
from sdd.flows.work_item import WorkItem

RETRIES = 3
PASS, FLOOR = 4.0, 3.0
_MAX_WEIGHT = 1e9
"""An infinite weight would make the mean NaN."""


@dataclass(frozen=True)
class DoPolicy(AttemptPolicy):
    strict: bool = False
    rubric: Rubric | None = None

    def next_round(self, work: WorkItem, loop: LoopState) -> LoopState:
        tier = above(loop.tier) if loop.escalate else loop.tier
        return super().next_round(work, loop).replace(tier=work.limits.allow(tier))

    def judge(self, work: WorkItem, loop: LoopState) -> Dispatch:
        return attempt_judge(work, "judge", loop, loop.tier).with_briefing(rubric=self.rubric)

    def assess(self, loop: LoopState, reply: Reply, ids: Iterator[str]) -> Assessment:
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
        # A confirmed finding blocks until it is fixed, which a small issue must not.
        repros = {issue.text: issue.repro for issue in result.issues if issue.is_serious}
        loop = replace_findings(loop, ids, found, repros).replace(
            score=score, verdict=verdict, escalate=score < FLOOR or result.misunderstood
        )
        if verdict != "FAIL":
            minor = tuple(finding for finding in loop.open if not finding.confirmed)
            loop = loop.replace(open=tuple(finding for finding in loop.open if finding.confirmed))
            return replace(assessed(loop, result.corrections), minor=minor)
        small = {issue.text for issue in result.issues} - repros.keys()
        serious = frozenset(finding.id for finding in loop.open if finding.text not in small)
        return replace(assessed(loop, result.corrections), verdict_rests_on=serious)

    def _verdict(self, score: float, result: JudgeResult) -> str:
        broken = any(i.severity == "critical" or i.breaks_requirement for i in result.issues)
        if broken or result.misunderstood or score < FLOOR:
            return "FAIL"
        if score >= PASS:
            return "PASS"
        nitpicks = all(issue.severity in ("low", "medium") for issue in result.issues)
        return "ACCEPTED" if nitpicks and not self.strict else "FAIL"


def _weighted_mean(result: JudgeResult, rubric: Rubric | None) -> float:
    """The weighted mean of the criterion scores, rounded down, or else the overall score."""
    criteria = rubric.criteria if rubric else ()
    weights = {c.name.strip().casefold(): min(c.weight, _MAX_WEIGHT) for c in criteria}
    default = sum(weights.values()) / len(weights) if weights else 1  # for a name not in the rubric
    scores: dict[str, float] = {}
    for criterion in result.criteria:
        if criterion.score is not None:
            name = criterion.name.strip().casefold()
            scores[name] = min(criterion.score, scores.get(name, criterion.score))
    if not scores:
        return result.score
    total = sum(weights.get(name, default) for name in scores)
    mean = sum(weights.get(name, default) / total * score for name, score in scores.items())
    return math.floor(round(mean * 100, 6)) / 100


async def do_task(ctx: Context, options: RunOptions, strict: bool) -> Finished:
    state = ctx.state
    await adopt_checks(ctx, state.started.base, options.checks, options.setup, True, options)
    triage = state.triage or await _triage(ctx, options)
    work = await _open(ctx, options, triage)
    policy = DoPolicy(RETRIES, strict=strict)

    meta_judge = read_only_dispatch(state, options, "meta-judge", triage.rubric_tier)
    meta_judge = meta_judge.replace(slot=meta_judge.slot.replace(beside_writer=True))
    if work.key not in state.work.passes:  # `converge` will reuse this attempt's stored result
        start = work.opened.start
        attempt = implement(
            ctx, work, start, policy.writer(work, start), policy.arbitrates_concerns
        )
        await gather_all(dispatch_agent(ctx, Key("rubric"), meta_judge, work.label), attempt)
    rubric = (await ctx.do(Key("rubric"), meta_judge)).read(Rubric)
    await notice(ctx, Key("rubric"), "Rubric", (), _rubric_lines(rubric))
    loop = await converge(ctx, work, replace(policy, rubric=rubric))
    since = " since your feedback" if state.feedback else ""
    return finished_from(state, options, _options(state, work, loop), since)


def _rubric_lines(rubric: Rubric) -> Iterator[str]:
    for criterion in rubric.criteria:
        name = f"{criterion.name} (weight {criterion.weight:g})"
        yield ": ".join(filter(None, (name, criterion.description)))
    for number, item in enumerate(rubric.checklist, 1):
        yield f"checklist item {number}{' (essential)' if item.essential else ''}: {item.text}"


async def _triage(ctx: Context, options: RunOptions) -> Triaged:
    result = TriageResult(tier=options.limits.allow("sonnet"), why="--model was given")
    if not options.limits.fixed:
        reply = await dispatch_agent(
            ctx, Key("triage"), read_only_dispatch(ctx.state, options, "triage"), "Triage"
        )
        result = reply.read(TriageResult)
    doubtful = result.tie_break or not result.checkable
    triaged = Triaged(result=result, rubric_tier=above(result.tier) if doubtful else result.tier)
    await ctx.note(Key("triaged"), triaged)
    return triaged


async def _open(ctx: Context, options: RunOptions, triage: Triaged) -> WorkItem:
    state = ctx.state
    key, base, tier = Key("do"), state.started.base, options.limits.allow(triage.result.tier)
    head, earlier_changes, proved = state.started.snapshot or base, "", tuple[Finding, ...]()
    if state.feedback:
        key, latest = key.repeated(len(state.feedback)), state.feedback[-1]
        head, base, earlier_changes = latest.head, latest.base or base, latest.earlier_changes
        if earlier := [state.work.loop_of(other) for other in state.work.opened if other != key]:
            tier, proved = earlier[-1].tier, tuple(f for f in earlier[-1].open if f.confirmed)
        tier = above(tier)
        if options.limits.fixed:  # feedback raises the tier even with --model
            options = options.replace(limits=TierLimits(ceiling=options.limits.ceiling, fixed=tier))
    tier = options.limits.allow(tier)
    start = LoopState(head=head, tier=tier, excused=state.checks.never_green, open=proved)
    feedback = tuple(entry.text for entry in state.feedback)
    briefing = Briefing(
        persona=triage.result.persona, feedback=feedback, earlier_changes=earlier_changes
    )
    return await start_work(ctx, options, key, base, start, briefing)


def _options(state: State, work: WorkItem, loop: LoopState) -> Iterator[str]:
    wanted_more = any(judged.loop.escalate for judged in state.work.passes[work.key])
    if work.limits.fixed and wanted_more and loop.tier != "opus":
        yield f"The scores call for a higher tier: try --model {above(loop.tier)}."
    if loop.open:
        yield 'Say what is wrong, for a fresh try one tier up: sdd do --feedback "..."'
        yield "Split the task: sdd plan TASK, then sdd run PLAN.md"
        yield "Keep the change and mend the rest yourself, or revert the files above."
