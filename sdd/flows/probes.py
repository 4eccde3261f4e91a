"""Gets a probe for each requirement from the tester, and runs the probes as reproductions."""

from collections.abc import Iterator, Sequence

from sdd.domain.briefing import Briefing
from sdd.domain.facts import Probed, ProbesGiven
from sdd.domain.findings import Confirmation, Finding
from sdd.domain.frozen import digest
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.requirements import Requirement
from sdd.domain.results import Probe, TesterResult
from sdd.flows.context import Context
from sdd.flows.reproductions import Reproductions
from sdd.flows.requirements import as_items
from sdd.flows.work_item import WorkItem


async def ask_tester(ctx: Context, key: Key, work: WorkItem, loop: LoopState) -> None:
    """It gets no diff or report, so that it tests what was promised and not what was built."""
    untested = ctx.state.requirements.untested()
    if not (untested and work.key.is_final):
        return
    dispatch = work.dispatch("tester", loop, items=as_items(untested)).replace(
        slot=work.slot.replace(number=work.final_reviewers),
        briefing=Briefing(background=work.briefing.background),
    )
    result = (await work.dispatch_agent(ctx, key / "test", dispatch)).read(TesterResult)
    await note_probes(ctx, key, result.probes)


async def note_probes(ctx: Context, key: Key, probes: Sequence[Probe]) -> None:
    asked = tuple(requirement.id for requirement in ctx.state.requirements.table())
    await ctx.note(key / f"probes-{digest(asked)}", ProbesGiven(asked=asked, probes=tuple(probes)))


async def try_requirements(repros: Reproductions) -> tuple[Requirement, ...]:
    """Runs each probe on the result and, if it passes, on the base. That alone sets its state."""
    known, base = repros.ctx.state.requirements, repros.work.opened.base
    tried = []
    for requirement in known.table():
        run = await repros.run(requirement.probe, repros.head, base) if requirement.probe else None
        tried.append(requirement.untried().replace(run=run, is_tried=True))
    # In a second loop, because going back and forth between the commits could repeat `setup`.
    for at, requirement in enumerate(tried):
        if requirement.run and requirement.run.passed:
            tried[at] = requirement.replace(on_base=await repros.run_on_base(requirement.probe))
    if tried and (known.tried_on, known.table()) != (repros.head, tuple(tried)):
        probed = Probed(commit=repros.head, base=base, requirements=tuple(tried))
        await repros.ctx.note(Key(f"probed-{known.tries}"), probed)
    return tuple(tried)


async def failing_probes(
    repros: Reproductions, loop: LoopState, ids: Iterator[str]
) -> tuple[Finding, ...]:
    """A confirmed finding for each probe that fails, unless an open or parked one has it."""
    set_aside = (fact.finding for fact in repros.ctx.state.findings.set_aside())
    reported = {(f.requirement, f.repro) for f in (*loop.open, *set_aside) if f.confirmed}
    found = []
    for tried in await try_requirements(repros):
        if tried.run and tried.state == "failed" and (tried.id, tried.probe) not in reported:
            base = repros.work.opened.base
            confirmed = Confirmation(commit=repros.head, base=base, latest=tried.run)
            finding = tried.as_finding(next(ids)).replace(confirmed=confirmed)
            await repros.note(finding, tried.run, "confirmed")
            found.append(finding)
    return tuple(found)
