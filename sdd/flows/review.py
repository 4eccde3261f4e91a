"""The policies of `sdd run`: a full review, then fixes with reviews scoped to each fix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sdd.domain.findings import Finding
from sdd.domain.ledger import span, tally
from sdd.domain.model import Commit
from sdd.domain.results import (
    FinalReviewerResult,
    FixRemark,
    Remark,
    ReReviewerResult,
    ReviewerResult,
)
from sdd.domain.standing import Standing
from sdd.domain.steps import Dispatch, Reply
from sdd.domain.text import count
from sdd.domain.tiers import Tier, above, highest
from sdd.flows.converge import Assessment
from sdd.flows.subject import Subject, items

RESUMED_ROUNDS = 3


@dataclass(frozen=True)
class TaskPolicy:
    rounds: int = 5
    sorts_concerns: bool = True
    prefix: str = ""

    def next_round(self, subject: Subject, standing: Standing) -> Standing:
        return standing

    def writer(self, subject: Subject, standing: Standing) -> Dispatch:
        if standing.round <= RESUMED_ROUNDS:
            return subject.writer(standing.tier, standing, standing.resume)
        return subject.writer(_writer_tier(standing), standing).telling(takeover=True)

    def judge(self, subject: Subject, standing: Standing) -> Dispatch | None:
        if standing.leftover or standing.reviewed == standing.head:
            return None
        if standing.reviewed is None:
            return self.first_judge(subject, standing)
        tier = highest("sonnet", _writer_tier(standing))
        return subject.dispatch(
            "re-reviewer", tier, standing, since=standing.reviewed, items=items(standing.open)
        ).telling(findings=standing.open)

    def first_judge(self, subject: Subject, standing: Standing) -> Dispatch:
        tier, carried = highest("sonnet", standing.tier), items(subject.opened.carried)
        return subject.dispatch(
            "reviewer", tier, standing, since=subject.opened.base, items=carried
        )

    def assess(self, standing: Standing, reply: Reply, ids: Iterator[str]) -> Assessment:
        if standing.reviewed is None:
            return self.first_assessment(standing, reply, ids)
        result = reply.read(ReReviewerResult)
        closed = {v.id for v in result.verdicts if v.addressed}
        closed -= {v.id for v in result.verdicts if not v.addressed}
        remaining = tuple(finding for finding in standing.open if finding.id not in closed)
        return _sorted(standing.but(open=remaining), self.graded(result.findings), ids)

    def graded(self, remarks: Sequence[FixRemark]) -> Sequence[Remark]:
        """The final review will see what a task's re-review finds outside the fix."""
        return remarks

    def first_assessment(self, standing: Standing, reply: Reply, ids: Iterator[str]) -> Assessment:
        result = reply.read(ReviewerResult)
        verdicts = {"spec": result.spec_compliant, "quality": result.quality_approved}
        said = ", ".join(f"{name} {'ok' if ok else 'failed'}" for name, ok in verdicts.items())
        remarks = list(result.findings)
        explained = any(r.severity != "minor" or r.plan_mandated for r in remarks)
        if not all(verdicts.values()) and not explained:
            hints = " ".join((*(remark.text for remark in remarks), *result.unverified))
            text = f"The review's verdict ({said}) names no serious finding. Check the work "
            remarks.append(Remark(severity="important", text=f"{text}against the brief. {hints}"))
        return _sorted(standing.but(verdict=said), remarks, ids, result.unverified)

    def describe(self, before: Standing, after: Standing, base: Commit, addressed: int) -> str:
        if before.judged:
            fixed = f"{tally(addressed, after.open)}; {span(before.head, after.head)}"
            return f"{self.prefix}fix round {after.round}/{self.rounds} ({fixed})"
        found = ", ".join(filter(None, (after.verdict, count(len(after.open), "open finding"))))
        what = "reviewed" if after.reviewed else "not reviewed yet"
        return f"{self.prefix}{what} ({found}; {span(base, after.head)})"


@dataclass(frozen=True)
class FinalPolicy(TaskPolicy):
    rounds: int = 1

    def first_judge(self, subject: Subject, standing: Standing) -> Dispatch:
        return subject.dispatch("final-reviewer", "opus", standing, since=subject.opened.base)

    def first_assessment(self, standing: Standing, reply: Reply, ids: Iterator[str]) -> Assessment:
        return _sorted(standing, reply.read(FinalReviewerResult).findings, ids)

    def graded(self, remarks: Sequence[FixRemark]) -> Sequence[Remark]:
        """No review follows this one, so a serious finding stays open wherever it is."""
        return [r if r.severity == "minor" else r.but(outside_fix=False) for r in remarks]


def _writer_tier(standing: Standing) -> Tier:
    return above(standing.tier) if standing.round > RESUMED_ROUNDS else standing.tier


def _sorted(
    standing: Standing,
    remarks: Sequence[Remark],
    ids: Iterator[str],
    unverified: Sequence[str] = (),
) -> Assessment:
    serious, minor, mandated = [], [], []
    for remark in remarks:
        finding = Finding(id=next(ids), **remark.model_dump(include=set(Remark.model_fields)))
        if isinstance(remark, FixRemark) and remark.outside_fix:
            minor.append(finding)
        elif remark.plan_mandated:
            mandated.append(finding)
        elif remark.severity == "minor":
            minor.append(finding)
        else:
            serious.append(finding)
    return Assessment(
        standing.but(open=(*standing.open, *serious)),
        minor=tuple(minor),
        mandated=tuple(mandated),
        unverified=tuple(Finding(id=next(ids), severity="important", text=t) for t in unverified),
    )
