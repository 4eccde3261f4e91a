"""The policies of `sdd run`: a full review, then fixes with reviews scoped to each fix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sdd.domain.findings import Finding
from sdd.domain.findings.life import may_wait
from sdd.domain.frozen import Commit
from sdd.domain.ledger import round_counts, span
from sdd.domain.loop_state import LoopState
from sdd.domain.results import (
    FinalReviewerResult,
    FixFinding,
    ReportedFinding,
    ReReviewerResult,
    ReviewerResult,
)
from sdd.domain.roles import ROLES
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.text import count
from sdd.domain.tiers import Tier, above, highest
from sdd.flows.converge import Assessment
from sdd.flows.work_item import WorkItem, items

RESUMED_ROUNDS = 3


@dataclass(frozen=True)
class TaskPolicy:
    rounds: int = 5
    arbitrates_concerns: bool = True
    prefix: str = ""
    review_follows: bool = True
    """A final review will see what this one defers."""
    lean: bool = False

    def next_round(self, work: WorkItem, loop: LoopState) -> LoopState:
        return loop

    def writer(self, work: WorkItem, loop: LoopState) -> Dispatch:
        if loop.round <= RESUMED_ROUNDS:
            return work.writer(loop.tier, loop, loop.resume)
        return work.writer(_writer_tier(loop), loop).with_briefing(takeover=True)

    def judge(self, work: WorkItem, loop: LoopState) -> Dispatch | None:
        # With no new commit there is nothing to review, but a reproduction may need correcting.
        is_contested = any(finding.still_fails for finding in loop.open)
        if loop.leftover or (loop.reviewed == loop.head and not is_contested):
            return None
        if loop.reviewed is None:
            return self.first_judge(work, loop)
        return self.re_review(work, loop)

    def waives(self, judge: Dispatch) -> bool:
        old_tests = judge.briefing.old_tests
        weakens = old_tests.failed or any(edit.how != "moved" for edit in old_tests.edits)
        # Only a reviewer can close the findings in `items`.
        return self.lean and judge.role == "reviewer" and not (weakens or judge.items)

    def re_review(self, work: WorkItem, loop: LoopState) -> Dispatch:
        tier = highest(ROLES["re-reviewer"].tier, _writer_tier(loop))
        return work.dispatch(
            "re-reviewer",
            loop,
            tier,
            since=loop.reviewed,
            base=work.opened.base,
            items=items(loop.open),
        ).with_briefing(findings=loop.open)

    def first_judge(self, work: WorkItem, loop: LoopState) -> Dispatch:
        tier, carried = highest(ROLES["reviewer"].tier, loop.tier), items(work.opened.carried)
        return work.dispatch("reviewer", loop, tier, since=work.opened.base, items=carried)

    def assess(self, loop: LoopState, reply: Reply, ids: Iterator[str]) -> Assessment:
        if loop.reviewed is None:
            return self.first_assessment(loop, reply, ids)
        result = reply.read(ReReviewerResult)
        closed = {v.id for v in result.verdicts if v.addressed}
        closed -= {v.id for v in result.verdicts if not v.addressed}
        remaining = tuple(finding for finding in loop.open if finding.id not in closed)
        found = _classified(loop.replace(open=remaining), result.findings, ids, self.review_follows)
        corrections = {v.id: v.repro.strip() for v in result.verdicts if v.repro.strip()}
        return replace(found, corrections=corrections)

    def first_assessment(self, loop: LoopState, reply: Reply, ids: Iterator[str]) -> Assessment:
        result = reply.read(ReviewerResult)
        verdicts = {"spec": result.spec_compliant, "quality": result.quality_approved}
        summary = ", ".join(f"{name} {'ok' if ok else 'failed'}" for name, ok in verdicts.items())
        findings = list(result.findings)
        explained = any(r.severity != "minor" or r.plan_mandated for r in findings)
        if not all(verdicts.values()) and not explained:
            hints = " ".join((*(reported.text for reported in findings), *result.unverified))
            text = f"The review's verdict ({summary}) names no serious finding. Check the work "
            findings.append(
                ReportedFinding(severity="important", text=f"{text}against the brief. {hints}")
            )
        loop = loop.replace(verdict=summary, by_hand=result.check_by_hand)
        return _classified(loop, findings, ids, unverified=result.unverified)

    def describe(self, before: LoopState, after: LoopState, base: Commit, addressed: int) -> str:
        if before.judged:
            fixed = f"{round_counts(addressed, after.open)}; {span(before.head, after.head)}"
            return f"{self.prefix}fix round {after.round}/{self.rounds} ({fixed})"
        found = ", ".join(filter(None, (after.verdict, count(len(after.open), "open finding"))))
        unreviewed = "checked" if self.lean else "not reviewed yet"
        what = "reviewed" if after.reviewed else unreviewed
        return f"{self.prefix}{what} ({found}; {span(base, after.head)})"


@dataclass(frozen=True)
class FinalPolicy(TaskPolicy):
    rounds: int = 1
    review_follows: bool = False
    since: Commit | None = None
    """Where an earlier final review ended, if this one reads only what is new."""
    earlier_review: tuple[str, ...] = ()
    """That review's verdict. No other role gets it, as their diffs start elsewhere."""

    def first_judge(self, work: WorkItem, loop: LoopState) -> Dispatch:
        review = work.dispatch("final-reviewer", loop, since=self.since or work.opened.base)
        return review.with_briefing(earlier_review=self.earlier_review)

    def first_assessment(self, loop: LoopState, reply: Reply, ids: Iterator[str]) -> Assessment:
        result = reply.read(FinalReviewerResult)
        loop = loop.replace(
            overview=result.overview.strip(),
            by_hand=result.check_by_hand,
            verified={step.id.strip("[] "): step.evidence.strip() for step in result.verified},
        )
        return _classified(loop, result.findings, ids)

    def describe(self, before: LoopState, after: LoopState, base: Commit, addressed: int) -> str:
        return super().describe(before, after, self.since or base, addressed)


def _writer_tier(loop: LoopState) -> Tier:
    return above(loop.tier) if loop.round > RESUMED_ROUNDS else loop.tier


def _classified(
    loop: LoopState,
    findings: Sequence[ReportedFinding],
    ids: Iterator[str],
    review_follows: bool = True,
    unverified: Sequence[str] = (),
) -> Assessment:
    serious, minor, mandated = [], [], []
    for reported in findings:
        fields = reported.model_dump(include=set(ReportedFinding.model_fields))
        finding = Finding(id=next(ids), **fields | {"repro": reported.repro.strip()})
        outside_fix = isinstance(reported, FixFinding) and reported.outside_fix
        can_wait = may_wait(reported.severity, outside_fix, review_follows)
        if reported.plan_mandated and not (outside_fix and can_wait):
            mandated.append(finding)
        elif can_wait:
            minor.append(finding)
        else:
            serious.append(finding)
    return Assessment(
        loop.replace(open=(*loop.open, *serious)),
        minor=tuple(minor),
        mandated=tuple(mandated),
        unverified=tuple(Finding(id=next(ids), severity="important", text=t) for t in unverified),
    )
