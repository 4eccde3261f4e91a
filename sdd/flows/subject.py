"""One piece of work that goes through the loop: a task, a merge, a whole branch, a ticket."""

from dataclasses import dataclass
from typing import Any

from sdd.domain.briefing import Briefing, Item
from sdd.domain.facts import Opened
from sdd.domain.findings import Finding
from sdd.domain.roles import Role
from sdd.domain.standing import Standing
from sdd.domain.steps import Dispatch, Reply, Site
from sdd.domain.tiers import Ladder, Tier
from sdd.flows.context import Context, consult


@dataclass(frozen=True)
class Subject:
    opened: Opened
    label: str
    """What its ledger lines start with."""
    briefing: Briefing
    ladder: Ladder
    site: Site
    checks: tuple[str, ...]
    prove_tests: bool
    report_file: str
    message: str = ""
    uses: frozenset[str] = frozenset()
    """Tasks whose rulings bear on this work."""
    checks_setup: bool = False
    """`setup` must pass on each commit, even where there are no checks."""

    @property
    def key(self) -> str:
        return self.opened.subject

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.opened.tasks

    @property
    def task(self) -> str | None:
        return self.tasks[0] if self.tasks else None

    def dispatch(self, role: Role, tier: Tier, standing: Standing, **more: Any) -> Dispatch:
        briefing = self.briefing.but(
            report=standing.report or self.briefing.report,
            commands=self.checks,
            checks=standing.checks,
            excused=standing.excused,
            carried=self.opened.carried,
            clash=self.opened.clash,
            unkept=standing.unkept,
        )
        return Dispatch(
            role=role,
            tier=self.ladder.allow(tier),
            model=self.ladder.model,
            task=self.task,
            round=standing.round,
            site=self.site,
            commit=standing.head,
            briefing=briefing,
            **more,
        )

    def writer(self, tier: Tier, standing: Standing, resume: str | None = None) -> Dispatch:
        fixing = f"\n\nFix round {standing.round}." if standing.round else ""
        return self.dispatch(
            "implementer",
            tier,
            standing,
            items=items(standing.open or self.opened.carried),
            resume=resume,
            base=self.opened.base,
            leftover=standing.leftover,
            merging=self.opened.merging,
            report_file=self.report_file,
            message=self.message + fixing,
        ).telling(findings=standing.open)

    async def consult(self, ctx: Context, key: str, dispatch: Dispatch) -> Reply:
        rulings = ctx.state.decided(self.uses.union(self.tasks))
        return await consult(ctx, key, dispatch.telling(rulings=rulings), self.label, self.tasks)


def items(findings: tuple[Finding, ...]) -> tuple[Item, ...]:
    return tuple(Item(id=finding.id, text=finding.in_full) for finding in findings)
