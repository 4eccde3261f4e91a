"""A work item is what goes through the loop: a task, a merge, a whole branch or a ticket."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from sdd.domain.briefing import Briefing, Item
from sdd.domain.decisions import earlier_decisions, without_overruled
from sdd.domain.facts import WorkStarted
from sdd.domain.findings import CheckRun, Finding
from sdd.domain.handover import before_release
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.roles import ROLES, Role
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import CheckoutSlot, Dispatch, Reply
from sdd.domain.text import without_escapes
from sdd.domain.tiers import Tier, TierLimits
from sdd.flows.context import Context, dispatch_agent, notice

Quoting = TypeVar("Quoting", Finding, Item)


class SkippedByUser(Exception):
    """Ends the work on a task that the user skipped while it was under way."""


@dataclass(frozen=True)
class WorkItem:
    opened: WorkStarted
    label: str
    """The prefix of its ledger lines."""
    briefing: Briefing
    limits: TierLimits
    slot: CheckoutSlot
    checks: tuple[str, ...]
    prove_tests: bool
    report_file: str
    message: str = ""
    uses: frozenset[str] = frozenset()
    """Tasks whose rulings apply to this work item."""
    must_be_green: bool = False
    """The verdict is on this work, and excuses no check that failed before the run."""
    final_reviewers: int = 1
    when_written: Callable[[LoopState], None] = lambda loop: None
    """Called when an implementer has finished, before its work is checked."""

    @classmethod
    def on_branch(
        cls,
        state: State,
        options: RunOptions,
        opened: WorkStarted,
        label: str,
        briefing: Briefing,
        message: str,
    ) -> "WorkItem":
        """Work that lands on the run branch, under the run's plan and checks."""
        name = f"task-{opened.tasks[0]}" if opened.tasks else opened.work_item.partition("~")[0]
        is_final = Key(opened.work_item).is_final
        acceptance = state.tasks.acceptance(state.tasks.completed if is_final else opened.tasks)
        return cls(
            opened=opened,
            label=label,
            briefing=briefing.replace(plan=state.plan.text, background=state.plan.background),
            limits=options.limits,
            slot=CheckoutSlot(setup=state.checks.setup, services=state.checks.services),
            checks=tuple(dict.fromkeys((*state.checks.commands, *acceptance))),
            prove_tests=options.prove_tests and bool(opened.tasks),
            report_file=f"{name}-report.md",
            message=message,
            must_be_green=options.require_green and is_final,
            final_reviewers=options.final_reviewer_count,
        )

    @property
    def key(self) -> Key:
        return Key(self.opened.work_item)

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.opened.tasks

    @property
    def task(self) -> str | None:
        return self.tasks[0] if self.tasks else None

    @property
    def merge_message(self) -> str:
        return f"Merge {self.message[:1].lower()}{self.message[1:]}"

    def dispatch(
        self, role: Role, loop: LoopState, tier: Tier | None = None, **more: Any
    ) -> Dispatch:
        briefing = self.briefing.replace(
            report=loop.report or self.briefing.report,
            commands=self.checks,
            checks=loop.checks,
            excused=loop.excused,
            carried=self.opened.carried,
            clash=self.opened.clash,
            unkept=loop.unkept,
            is_final=self.key.is_final,
        )
        return Dispatch(
            role=role,
            tier=self.limits.allow(tier or ROLES[role].tier),
            model=self.limits.model,
            task=self.task,
            round=loop.round,
            slot=self.slot,
            commit=loop.head,
            briefing=briefing,
            **more,
        )

    def writer(self, tier: Tier, loop: LoopState, resume: str | None = None) -> Dispatch:
        fixing = f"\n\nFix round {loop.round}." if loop.round else ""
        return self.dispatch(
            "implementer",
            loop,
            tier,
            items=items(loop.open or self.opened.carried),
            resume=resume,
            base=self.opened.base,
            leftover=loop.leftover,
            merging=self.opened.merging,
            report_file=self.report_file,
            message=self.message + fixing,
        ).with_briefing(findings=loop.open, told=loop.told)

    async def dispatch_agent(self, ctx: Context, key: Key, dispatch: Dispatch) -> Reply:
        self.require_wanted(ctx.state)
        decided = list(earlier_decisions(ctx.state, self.uses.union(self.tasks)))
        if dispatch.role == "final-reviewer":  # it has these among the findings that were set aside
            decided = [found for found in decided if not found.parks]
        dispatch = dispatch.with_briefing(
            rulings=tuple(found.text for found in decided if not found.outranked),
            outranked=tuple(found.text for found in decided if found.outranked),
            before_release=tuple(note.text for note in before_release(ctx.state)),
            baseline=self._checks_before(ctx.state),
        )
        dispatch = _without_overruled(ctx.state, dispatch)
        return await dispatch_agent(ctx, key, dispatch, self.label, self.tasks, self.uses)

    async def notice(self, ctx: Context, key: Key, texts: Iterable[str]) -> None:
        await notice(ctx, key, self.label, self.tasks, texts)

    def _checks_before(self, state: State) -> tuple[CheckRun, ...]:
        """So that errors which earlier tasks added to a failing check are not blamed on this."""
        runs = dict(state.checks.baseline)
        for landed in state.work.landed.values():
            if landed.tip == self.opened.base:
                runs |= {run.command: run for run in landed.checks if not run.passed}
        return tuple(runs.values())

    def require_wanted(self, state: State) -> None:
        if any(task.id in self.tasks for task in state.tasks.skipped_by_user()):
            raise SkippedByUser


def _without_overruled(state: State, dispatch: Dispatch) -> Dispatch:
    def current(quoting: tuple[Quoting, ...]) -> tuple[Quoting, ...]:
        return tuple(one.replace(text=without_overruled(state, one.text)) for one in quoting)

    briefing = dispatch.briefing
    return dispatch.replace(items=current(dispatch.items)).with_briefing(
        findings=current(briefing.findings), carried=current(briefing.carried)
    )


def items(findings: tuple[Finding, ...]) -> tuple[Item, ...]:
    return tuple(Item(id=found.id, text=without_escapes(found.in_full)) for found in findings)
