"""The one loop: write, check, judge, decide, and again until nothing is open or rounds run out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Protocol

from sdd.domain.facts import Deferred, Judged
from sdd.domain.findings import Finding
from sdd.domain.model import Commit, digest
from sdd.domain.standing import Standing
from sdd.domain.steps import Dispatch, ProveTests, Reply
from sdd.flows.arbiter import arbitrate, to_fix
from sdd.flows.checks import check, mechanical_findings
from sdd.flows.context import Context, notice
from sdd.flows.subject import Subject
from sdd.flows.write import write


@dataclass(frozen=True)
class Assessment:
    """A judge's result, in the loop's terms."""

    standing: Standing
    """Its `open` holds every finding of a judge that now calls for a fix."""
    minor: tuple[Finding, ...] = ()
    mandated: tuple[Finding, ...] = ()
    unverified: tuple[Finding, ...] = ()


class Policy(Protocol):
    """What tells one workflow's loop from another's. Every function is pure."""

    @property
    def rounds(self) -> int:
        """Fix rounds allowed after the first attempt."""

    @property
    def sorts_concerns(self) -> bool:
        """An implementer's concerns go to the arbiter before the judge sees the work."""

    def next_round(self, subject: Subject, standing: Standing) -> Standing: ...

    def writer(self, subject: Subject, standing: Standing) -> Dispatch: ...

    def judge(self, subject: Subject, standing: Standing) -> Dispatch | None:
        """None when a judge could add nothing."""

    def assess(self, standing: Standing, reply: Reply, ids: Iterator[str]) -> Assessment: ...

    def describe(self, before: Standing, after: Standing, base: Commit, addressed: int) -> str:
        """The pass's ledger line, without its label."""


async def converge(ctx: Context, subject: Subject, policy: Policy) -> Standing:
    standing = ctx.state.standing(subject.key)
    brief = subject.briefing.brief and subject.briefing.brief.blob
    if standing.judged and standing.brief != brief:
        standing = standing.but(judged=False, reviewed=None)

    while not standing.judged or (standing.open and standing.round < policy.rounds):
        before = standing
        if standing.judged:
            standing = policy.next_round(subject, standing).but(round=standing.round + 1)
        if standing.judged or not standing.written:
            writer = policy.writer(subject, standing)
            standing = await write(ctx, subject, standing, writer, policy.sorts_concerns)
        standing = await _judge(ctx, subject, policy, before, standing.but(brief=brief))
    return standing


async def _judge(
    ctx: Context, subject: Subject, policy: Policy, before: Standing, standing: Standing
) -> Standing:
    number = len(ctx.state.passes.get(subject.key, ()))
    key = f"{subject.key}/round-{standing.round}"
    if before.judged and standing.head == before.head and not standing.leftover:
        said = f"round {standing.round} changed nothing; any next one gets a fresh implementer"
        await notice(ctx, key, subject.label, subject.tasks, [said])
        standing = standing.but(resume=None)

    standing = await check(ctx, key, subject, standing)
    standing = standing.but(open=standing.open_from("judge"), judged=True)
    if dispatch := policy.judge(subject, standing):
        dispatch = await _with_evidence(ctx, key, subject, standing, dispatch)
        reply = await subject.consult(ctx, f"{key}/review", dispatch)
        ids = (f"{subject.key}:{number}.{serial}" for serial in count(1))
        standing = await _decide(ctx, key, subject, policy.assess(standing, reply, ids))
        standing = standing.but(reviewed=standing.head)
    standing = standing.but(open=standing.open + mechanical_findings(ctx.state, subject, standing))

    was_open, now_open = ({finding.id for finding in s.open} for s in (before, standing))
    addressed = tuple(sorted(was_open - now_open))
    line = policy.describe(before, standing, subject.opened.base, len(addressed))
    judged = Judged(
        tasks=subject.tasks,
        subject=subject.key,
        label=subject.label,
        standing=standing,
        since=dispatch and dispatch.since,
        raised=tuple(finding for finding in standing.open if finding.id not in was_open),
        addressed=addressed,
        line=f"{subject.label}: {line}",
    )
    await ctx.note(f"{subject.key}/pass-{number}", judged)
    return standing


async def _with_evidence(
    ctx: Context, key: str, subject: Subject, standing: Standing, dispatch: Dispatch
) -> Dispatch:
    known = ctx.state.baseline
    baseline = tuple(known[c] for c in standing.excused if c in known and not known[c].passed)
    dispatch = dispatch.telling(baseline=baseline)
    if not subject.prove_tests or dispatch.since in (None, standing.head):
        return dispatch
    # A check that was failing anyway would fail without the change, and prove nothing.
    was_red = subject.opened.start.excused
    green = tuple(r.command for r in standing.checks if r.passed and r.command not in was_red)
    step = ProveTests(
        base=dispatch.since or standing.head,
        head=standing.head,
        commands=green,
        site=subject.site,
        task=subject.task,
    )
    proof = await ctx.do(f"{key}/proof", step)
    await notice(ctx, key, subject.label, subject.tasks, (f"proof: {r}" for r in proof.remarks))
    return dispatch.telling(proof=proof)


async def _decide(ctx: Context, key: str, subject: Subject, assessment: Assessment) -> Standing:
    standing = assessment.standing
    for finding in assessment.minor:
        deferred = Deferred(tasks=subject.tasks, label=subject.label, finding=finding)
        await ctx.note(f"{key}/deferred-{digest(finding.id, finding.text)}", deferred)
    gaps = await arbitrate(ctx, key, subject, standing, "unverified", assessment.unverified)
    ordered = await arbitrate(ctx, key, subject, standing, "plan-mandated", assessment.mandated)
    return standing.but(open=standing.open + to_fix(gaps) + to_fix(ordered))
