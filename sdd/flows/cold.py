"""What `do`, `auto`, `ticket` and `evaluate` share: each attempt is fresh and judged whole."""

import asyncio
from collections.abc import Awaitable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Finished, Opened
from sdd.domain.findings import Finding
from sdd.domain.model import Commit
from sdd.domain.roles import Role
from sdd.domain.standing import Standing
from sdd.domain.state import State
from sdd.domain.steps import Dispatch, Site
from sdd.domain.terms import Terms
from sdd.domain.text import count
from sdd.domain.tiers import Tier
from sdd.flows.context import Context
from sdd.flows.subject import Subject

T = TypeVar("T")


@dataclass(frozen=True)
class ColdPolicy:
    rounds: int
    sorts_concerns: bool = False

    def next_round(self, subject: Subject, standing: Standing) -> Standing:
        return standing

    def writer(self, subject: Subject, standing: Standing) -> Dispatch:
        # With no earlier report to append to, nothing tells the judge of earlier attempts.
        writer = subject.writer(standing.tier, standing).telling(report=None)
        return writer.but(message=subject.message)

    def describe(self, before: Standing, after: Standing, base: Commit, addressed: int) -> str:
        score = "" if after.score is None else f", score {after.score:g}"
        found = count(len(after.open), "open finding")
        return f"attempt {after.round + 1}/{self.rounds + 1} ({after.outcome}{score}; {found})"


def relisted(standing: Standing, ids: Iterator[str], found: Iterable[tuple[str, str]]) -> Standing:
    """A cold judge's list, of severities and texts, replaces the last. A repeat keeps its id."""
    known = {finding.text: finding.id for finding in standing.open}
    findings = (
        Finding(id=known.pop(text, None) or next(ids), severity=severity, text=text)
        for severity, text in found
    )
    return standing.but(open=tuple(findings))


async def open_subject(
    ctx: Context, terms: Terms, key: str, base: Commit, start: Standing, briefing: Briefing
) -> Subject:
    started = ctx.state.started
    label = started.workflow.capitalize()
    line = f"{label}: started from {base[:7]} ({start.tier})"
    await ctx.note(f"{key}/open", Opened(subject=key, base=base, start=start, line=line))
    return Subject(
        opened=ctx.state.opened[key],
        label=label,
        briefing=briefing.but(
            brief=started.brief, earlier_changes=briefing.earlier_changes or started.earlier_changes
        ),
        ladder=terms.ladder,
        site=Site(setup=terms.setup),
        checks=terms.checks,
        prove_tests=terms.prove_tests,
        report_file="report.md",
        message="The change",
        checks_setup=bool(terms.setup),
    )


def reader(state: State, terms: Terms, role: Role, tier: Tier, seat: int = 0) -> Dispatch:
    """A role that reads the task, and the checkout as it was before any work."""
    return Dispatch(
        role=role,
        tier=terms.ladder.allow(tier),
        model=terms.ladder.model,
        seat=seat,
        site=Site(slot=seat, setup=terms.setup),
        commit=state.started.base,
        briefing=Briefing(brief=state.started.brief),
    )


async def together(*work: Awaitable[T]) -> list[T]:
    """As gather, but a failure waits for the others: what they cost is spent already."""
    results = []
    for result in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


def ending(standing: Standing, options: Iterable[str] = ()) -> Finished:
    tries = count(standing.round + 1, "attempt")
    return Finished(
        accepted=not standing.open,
        head=standing.head,
        open=standing.open,
        headline=f"Verdict: {standing.outcome}, after {tries}.",
        options=tuple(options),
    )
