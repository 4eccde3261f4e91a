"""Runs a commit's checks, its proof and its old tests at once, each in a copy of its own.

This is only a shortcut. Checks may collide, as over a port or a shared file, so a command's results
are kept only if they are all as expected. Otherwise the runner goes through them one at a time.

A proof is expected to fail, and so would a collision. Its failure is kept only because the same
command passed twice beside it, which a command that collides with itself does not do.

A check may also pass by mistake, as when it reaches the server of a proof, which has the old code.
Nothing shows that, so no result from here counts for the verdict.
"""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from sdd.domain.frozen import Commit
from sdd.domain.steps import CheckResults, RunChecks
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checkouts.private_repository import PrivateRepository
from sdd.effects.checks.company import Company, Job
from sdd.effects.checks.old_tests import OldTestRunner
from sdd.effects.checks.prover import Prover
from sdd.effects.checks.runner import CheckRunner
from sdd.effects.reporting import Progress
from sdd.git.command import Git

_WORTH_SAVING_SECONDS = 0.9


@dataclass
class SideBySide:
    git: Git
    pool: Pool
    runner: CheckRunner
    prover: Prover
    old_tests: OldTestRunner
    at_once: int
    _is_running: bool = False
    _spares_in_use: asyncio.Lock = field(default_factory=asyncio.Lock)
    _are_spares_made: bool = False

    def expect(self, commands: Iterable[str]) -> bool:
        """Whether these checks are slow enough to need the spare copies."""
        usual = [self.runner.usual_seconds[c] for c in commands if self._may_have_company(c)]
        is_worth_it = self.at_once > 1 and max(usual, default=0) >= _WORTH_SAVING_SECONDS
        if is_worth_it:
            self.pool.shared.saved_setups.are_wanted = True
        return is_worth_it

    async def make_spares(self, commit: Commit, setup: tuple[str, ...]) -> None:
        if self._are_spares_made:
            return
        self._are_spares_made = True
        async with self._spares_in_use:
            for spare in self._spares():
                await spare.show_early(commit, setup)

    async def run(self, step: RunChecks, progress: Progress) -> None:
        """Leaves its results with the runner, where `step` and its upcoming steps find them."""
        if self._is_running or step.baseline or not self.expect(step.commands):
            return
        self._is_running = True
        try:
            await self._run(step, progress)
        finally:
            self._is_running = False

    async def _run(self, step: RunChecks, progress: Progress) -> None:
        commands = [
            c for c in step.commands if self._may_have_company(c) and c not in step.may_fail
        ]
        tree = self.git.tree_of(step.commit)
        # Exact checks run afterwards, alone. Only their `setup` runs beside proof and old tests.
        have_passed = all(self.runner.has_passed(tree, step, c) for c in step.commands)
        only_evidence = step.exact and not have_passed
        groups = self._groups(step, commands, only_evidence)
        jobs = [job for group in groups for job in group]
        usual = [self.runner.usual_seconds[job.command] for job in jobs if not job.is_twin]
        is_beside_setup = only_evidence and step.slot.setup
        seconds_saved = sum(usual) - (0 if is_beside_setup else max(usual, default=0))
        if seconds_saved < _WORTH_SAVING_SECONDS:
            return
        progress.doing(step.task, "checks, side by side")
        own, spares = self.pool[step.slot.number], self._spares()
        async with self._spares_in_use:
            await Company(self.runner, [own, *spares]).run(groups, step if only_evidence else None)
            for spare in spares:
                own.learn_from(spare)
        self._keep(jobs)
        took = (job.tried.seconds for job in jobs if job.tried and not job.failed)
        if len(usual) > 1 and max(took, default=0) > sum(usual):
            self.at_once = 1  # they compete for the processor

    def _spares(self) -> list[PrivateRepository]:
        return [self.pool.spare(number) for number in range(1, self.at_once)]

    def _may_have_company(self, command: str) -> bool:
        return command in self.runner.usual_seconds and command not in self.runner.colliding

    def _groups(
        self, step: RunChecks, commands: Sequence[str], only_evidence: bool
    ) -> list[list[Job]]:
        """The jobs that start together: a proof with two that must pass, and any other alone."""
        proof = step.upcoming_proof and self.prover.checks_for(step.upcoming_proof)
        old = (c for tests in step.upcoming_old_tests for c in self.old_tests.checks_for(tests))
        distinct: dict[object, Job] = {}
        for job in self._jobs(old if only_evidence else (step, *old), commands):
            distinct.setdefault(job.key, job)
        passing, groups = list(distinct.values()), []
        copies = self.at_once - 1 if only_evidence else self.at_once
        for job in self._jobs([proof] if proof and copies > 2 else [], commands):
            pair = [other for other in passing if other.command == job.command][:2]
            if pair and job.key not in distinct:
                passing = [other for other in passing if other not in pair]
                loosely = pair[0].step.replace(for_evidence=True)
                twin = Job(loosely, job.command, pair[0].tree, is_twin=True)
                job.is_proof = True
                groups.append([*[*pair, twin][:2], job])
        passing.sort(key=lambda job: -self.runner.usual_seconds[job.command])
        return groups + [[job] for job in passing]

    def _jobs(self, steps: Iterable[RunChecks], commands: Sequence[str]) -> Iterator[Job]:
        for step in steps:
            tree = self.git.tree_of(step.commit)
            for command in step.commands:
                if command in commands and not self.runner.has_passed(tree, step, command):
                    yield Job(step, command, tree)

    def _keep(self, jobs: list[Job]) -> None:
        proofs = [job for job in jobs if job.is_proof]
        in_doubt = {j.command for j in jobs if not j.tried or (j.failed and not j.is_proof)}
        if not any(job.failed for job in proofs):  # as when all of them talk to one server
            in_doubt |= {job.command for job in proofs}
        for job in jobs:
            if not job.tried:
                continue
            if job.command in in_doubt or job.tried.run.code is None:
                self.runner.first_tries |= {job.key: job.tried} if job.failed else {}
                continue
            if job.failed:
                self.runner.failed_as_expected[job.key] = job.tried.run
            checked = CheckResults(
                commit=job.step.commit,
                tree=job.tree,
                setup=job.step.slot.setup,
                runs=(job.tried.run,),
            )
            self.runner.remember([checked], job.step.for_evidence)
