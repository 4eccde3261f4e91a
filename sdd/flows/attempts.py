"""Shared by `do`, `auto`, `ticket` and `evaluate`, which judge each new attempt in full."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Finished, WorkStarted
from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.results import Correction
from sdd.domain.roles import ROLES, Role
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.domain.steps import CheckoutSlot, Dispatch
from sdd.domain.text import count
from sdd.domain.tiers import Tier
from sdd.domain.verdict import verdict
from sdd.flows.context import Context
from sdd.flows.converge import Assessment
from sdd.flows.work_item import WorkItem, items


@dataclass(frozen=True)
class AttemptPolicy:
    rounds: int
    arbitrates_concerns: bool = False

    def next_round(self, work: WorkItem, loop: LoopState) -> LoopState:
        # The next implementer describes the whole change, and may undo some of it.
        return loop.replace(key_changes=())

    def writer(self, work: WorkItem, loop: LoopState) -> Dispatch:
        # Leave out the earlier report, so that the judge learns nothing about earlier attempts.
        writer = work.writer(loop.tier, loop).with_briefing(report=None)
        return writer.replace(message=work.message)

    def waives(self, judge: Dispatch) -> bool:
        return False

    def describe(self, before: LoopState, after: LoopState, base: Commit, addressed: int) -> str:
        score = "" if after.score is None else f", score {after.score:g}"
        found = count(len(after.open), "open finding")
        return f"attempt {after.round + 1}/{self.rounds + 1} ({after.outcome}{score}; {found})"


def attempt_judge(
    work: WorkItem, role: Role, loop: LoopState, tier: Tier | None = None
) -> Dispatch:
    """Of earlier attempts it is told only the reproductions that still fail, to correct any."""
    failing = tuple(finding for finding in loop.open if finding.still_fails)
    judge = work.dispatch(role, loop, tier, since=work.opened.base, items=items(failing))
    return judge.with_briefing(findings=failing)


def replace_findings(
    loop: LoopState,
    ids: Iterator[str],
    found: Iterable[tuple[str, str]],
    repros: Mapping[str, str] | None = None,
) -> LoopState:
    """Replaces the open findings with `found` (severity, text), which have `repros` by text.

    A repeated finding keeps its id, unless its reproduction shows that it was fixed.
    """
    known = {f.text: f for f in loop.open if f.still_fails or not f.confirmed}
    findings = []
    for severity, text in found:
        if (old := known.pop(text, None)) and old.confirmed:
            findings.append(old)
        else:
            id, repro = old.id if old else next(ids), (repros or {}).get(text, "").strip()
            findings.append(Finding(id=id, severity=severity, text=text, repro=repro))
    return loop.replace(open=tuple(findings))


def assessed(loop: LoopState, corrections: Iterable[Correction]) -> Assessment:
    """For a verdict that rests on every open finding."""
    return Assessment(
        loop,
        corrections={given.id: given.repro.strip() for given in corrections if given.repro.strip()},
        verdict_rests_on=frozenset(finding.id for finding in loop.open),
    )


async def start_work(
    ctx: Context, options: RunOptions, key: Key, base: Commit, start: LoopState, briefing: Briefing
) -> WorkItem:
    started = ctx.state.started
    label = started.workflow.capitalize()
    line = f"{label}: started from {base[:7]} (first tier {start.tier})"
    await ctx.note(key / "open", WorkStarted(work_item=key, base=base, start=start, line=line))
    return WorkItem(
        opened=ctx.state.work.opened[key],
        label=label,
        briefing=briefing.replace(
            brief=started.brief, earlier_changes=briefing.earlier_changes or started.earlier_changes
        ),
        limits=options.limits,
        slot=CheckoutSlot(setup=options.setup),
        checks=options.checks,
        prove_tests=options.prove_tests,
        report_file="report.md",
        message="The change",
        must_be_green=options.require_green,
    )


def read_only_dispatch(
    state: State, options: RunOptions, role: Role, tier: Tier | None = None, index: int = 0
) -> Dispatch:
    """Builds a dispatch that sees the task and the checkout as it was before any work."""
    return Dispatch(
        role=role,
        tier=options.limits.allow(tier or ROLES[role].tier),
        model=options.limits.model,
        seat=index,
        slot=CheckoutSlot(number=index, setup=options.setup),
        commit=state.started.base,
        briefing=Briefing(brief=state.started.brief),
    )


def finished_from(
    state: State, options: RunOptions, ways_on: Iterable[str] = (), since: str = ""
) -> Finished:
    loop, ending = state.attempts()[-1].loop, verdict(state, options.require_green)
    outcome = loop.outcome if ending.accepted or loop.open else "not accepted"
    headline = f"Verdict: {outcome}, after {count(loop.round + 1, 'attempt')}{since}."
    return ending.replace(headline=headline, options=tuple(ways_on))
