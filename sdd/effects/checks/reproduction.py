"""Runs a judge's reproduction of a defect, with no more rights than a judge has."""

from dataclasses import dataclass

from sdd.domain.findings import CheckRun
from sdd.domain.frozen import Commit
from sdd.domain.steps import Reproduce, Reproduced
from sdd.effects.agents.evidence import EvidenceFolder
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checks.test_proof import SplitChange
from sdd.effects.checks.turns import Turns
from sdd.effects.reporting import Progress
from sdd.effects.shell import Shell
from sdd.effects.timing import timed
from sdd.git.command import Git
from sdd.store.blobs import Blobs
from sdd.system import folders
from sdd.system.files import require_room
from sdd.system.rights import CONFINED_JUDGE, JUDGE
from sdd.system.vetting import denial


@dataclass(frozen=True)
class Reproducer:
    git: Git
    pool: Pool
    shell: Shell
    blobs: Blobs
    turns: Turns

    def _files_for(self, step: Reproduce) -> Commit:
        if not step.tests_of:
            return step.commit
        test_paths = self.shell.config.test_paths
        return SplitChange(self.git, step.commit, step.tests_of, test_paths).tests_alone

    async def run(self, step: Reproduce, progress: Progress) -> Reproduced:
        refusal = denial(step.command, CONFINED_JUDGE if self.shell.sandbox.program else JUDGE)
        if refusal is None:
            progress.doing(step.task, f"reproduction: {step.command}")
            async with self.turns.take(alone=False):  # it may run the same tests as a check
                return Reproduced(commit=step.commit, run=await self._run_command(step))
        code, output = CheckRun.COULD_NOT_RUN[0], self.blobs.put(refusal)
        run = CheckRun(command=step.command, code=code, output=output)
        return Reproduced(commit=step.commit, run=run)

    async def _run_command(self, step: Reproduce) -> CheckRun:
        bench = self.pool.workbench(step.slot.number)
        evidence = EvidenceFolder(self.pool.folder / "evidence" / f"slot-{step.slot.number}")
        evidence.empty()
        with timed("check", step.command):
            done = await bench.run(
                step.command,
                self._files_for(step),
                step.base,
                step.slot.setup,
                self.shell.config.command_timeout,
                evidence.isolation,
            )
        require_room(bench.checkout.path)
        images, left_out = evidence.collect(self.blobs)
        folders.remove(evidence.path)
        output = done.output + "".join(f"\n(not kept: {name})" for name in left_out[:5])
        return CheckRun(
            command=step.command, code=done.code, output=self.blobs.put(output), images=images
        )
