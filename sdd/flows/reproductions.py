"""Runs the commands that judges give to show a defect, and holds findings to what they do."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sdd.domain.facts import ReproRun
from sdd.domain.findings import CheckRun, Confirmation, Finding
from sdd.domain.findings.proved import may_be_wanted, must_pass
from sdd.domain.frozen import Commit, digest
from sdd.domain.keys import Key
from sdd.domain.loop_state import LoopState
from sdd.domain.steps import Reproduce
from sdd.flows.context import Context
from sdd.flows.work_item import WorkItem


@dataclass(frozen=True)
class Reproductions:
    """For one pass of a work item's loop."""

    ctx: Context
    key: Key
    work: WorkItem
    head: Commit

    async def confirm(
        self, findings: Sequence[Finding], base: Commit
    ) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
        """Returns the findings that stand, and those whose reproduction shows no defect."""
        standing, unconfirmed = [], []
        for finding in findings:
            if not finding.repro or finding.confirmed:
                standing.append(finding)
                continue
            run = await self.run(finding.repro, self.head, base)
            if _shows_defect(run):
                confirmed = Confirmation(commit=self.head, base=base, latest=run)
                standing.append(finding.replace(confirmed=confirmed))
                await self.note(standing[-1], run, "confirmed")
            else:
                await self.note(finding, run, "unconfirmed")
                unconfirmed.append(_unconfirmed(finding, run))
        return tuple(standing), tuple(unconfirmed)

    async def repeat(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        """The findings, each confirmed one with its reproduction's result on this commit."""
        return tuple([await self._repeated(finding) for finding in findings])

    async def returned(
        self, loop: LoopState, ids: Iterator[str], pass_number: int
    ) -> tuple[Finding, ...]:
        """A new finding for each defect that was proved earlier in the run, and is there now."""
        state, key = self.ctx.state, self.work.key
        # A resumed pass must find the same ones, even those that it parked before the crash.
        own = key.finding_id(f"{pass_number}.")
        listed = (
            fact.finding
            for fact in state.findings.set_aside()
            if not fact.finding.id.startswith(own)
        )
        found = []
        for id, proved in must_pass(state, key, (*listed, *loop.open)).items():
            was_fixed = id in state.proofs.stay_fixed
            finding = await self._repeated(proved, "returned" if was_fixed else "still fails")
            if finding.still_fails:
                found.append(finding.replace(id=next(ids), reopens=id, required=False))
        return tuple(found)

    def maybe_wanted(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        """The proved defects at the end of a run that the user may have asked for."""
        if not self.work.key.is_final:
            return ()
        return tuple(f for f in findings if f.still_fails and may_be_wanted(self.ctx.state, f))

    async def correct(
        self, findings: Sequence[Finding], corrections: Mapping[str, str], addressed: Container[str]
    ) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
        """Returns the confirmed findings with their corrections, and those that are in dispute.

        A correction has to fail where the defect was found. One that does not replaces nothing.
        """
        standing, disputed = list[Finding](), list[Finding]()
        # A broken command is broken for every finding that has it.
        by_command = {f.repro: corrections[f.id] for f in findings if f.id in corrections}
        for finding in findings:
            if not (was := finding.confirmed):
                continue
            command = corrections.get(finding.id) or by_command.get(finding.repro, finding.repro)
            if command == finding.repro:
                standing.append(finding)
                continue
            # Without the fix's tests, a command that names one would fail for the lack of it.
            run = await self.run(command, was.commit, was.base, tests_of=self.head)
            meaning = "corrected" if _shows_defect(run) else "correction unconfirmed"
            await self.note(finding.replace(repro=command), run, meaning, was.commit)
            # One that passed once is not broken, but feedback may ask for what it rejects.
            may_be_dismissed = not (finding.required or finding.reopens) or self.ctx.state.feedback
            if _shows_defect(run):
                standing.append(await self._repeated(finding.replace(repro=command)))
            elif finding.still_fails and finding.id in addressed and may_be_dismissed:
                disputed.append(await self._disputed(finding, run))
            else:
                standing.append(finding)
        return tuple(standing), tuple(disputed)

    async def _disputed(self, finding: Finding, correction: CheckRun) -> Finding:
        """A broken probe may fail on sound work, where its correction can only fail on the base."""
        command = correction.command
        text = (
            f"{finding.text} (Its reproduction `{finding.repro}` still fails. A later judge "
            "holds that the command shows no defect now, but its correction "
            f"`{command}` does not fail on the commit where the defect was found."
        )
        if not (finding.requirement and finding.confirmed):
            return finding.replace(text=f"{text})")
        now = await self.run(command, self.head, finding.confirmed.base)
        before = await self.run(command, finding.confirmed.base, finding.confirmed.base)
        if before.passed or not now.passed:
            return finding.replace(text=f"{text})")
        then = " If you set this aside, the correction becomes the requirement's probe.)"
        return finding.replace(text=text + then, correction=command)

    async def _repeated(self, finding: Finding, when_failing: str = "still fails") -> Finding:
        if not (confirmed := finding.confirmed):
            return finding
        run = await self.run(finding.repro, self.head, confirmed.base)
        await self.note(finding, run, "passes" if run.passed else when_failing)
        return finding.replace(confirmed=confirmed.replace(latest=run))

    async def run(
        self, command: str, commit: Commit, base: Commit, tests_of: Commit | None = None
    ) -> CheckRun:
        step = Reproduce(command=command, commit=commit, base=base, tests_of=tests_of)
        step = step.replace(slot=self.work.slot, task=self.work.task)
        return (await self.ctx.do(self.key / f"repro-{step.cache_key()}", step)).run

    async def run_on_base(self, command: str) -> CheckRun:
        """Under the work item's key, so that its later passes reuse the result."""
        base = self.work.opened.base
        return await replace(self, key=self.work.key).run(command, base, base)

    async def note(
        self, finding: Finding, run: CheckRun, meaning: str, commit: Commit | None = None
    ) -> None:
        fact = ReproRun(
            tasks=self.work.tasks,
            label=self.work.label,
            finding=finding.id,
            about=finding.in_short,
            commit=commit or self.head,
            run=run,
            meaning=meaning,
        )
        key = self.key / f"repro-run-{digest(fact.model_dump(exclude={'proved'}))}"
        confirms = meaning in ("confirmed", "corrected")
        await self.ctx.note(key, fact.replace(proved=finding) if confirms else fact)


def _shows_defect(run: CheckRun) -> bool:
    return not run.passed and run.code not in CheckRun.COULD_NOT_RUN


def _unconfirmed(finding: Finding, run: CheckRun) -> Finding:
    """The command stays in the text, for the arbiter, and no longer decides anything."""
    outcome = "passed" if run.passed else "could not run"
    text = f"{finding.text} (Its reproduction `{run.command}` {outcome}, so it shows no defect.)"
    return finding.replace(text=text, repro="", confirmed=None)
