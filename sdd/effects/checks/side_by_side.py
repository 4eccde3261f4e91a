"""Runs a commit's checks, its proof and its old tests at once, each in a copy of its own.

This is only a shortcut. Checks may collide, as over a port or a shared file, so a command's results
are kept only if they are all as expected. Otherwise the runner goes through them one at a time.

A proof is expected to fail, and so would a collision. Its failure is kept only because the same
command passed twice beside it, which a command that collides with itself does not do.
"""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from sdd.domain.findings import CheckRun
from sdd.domain.frozen import Commit
from sdd.domain.steps import CheckResults, RunChecks
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checkouts.private_repository import PrivateRepository
from sdd.effects.checks.old_tests import OldTestRunner
from sdd.effects.checks.prover import Prover, time_limit
from sdd.effects.checks.runner import CheckRunner, fidelity_of
from sdd.effects.reporting import Progress
from sdd.git.command import Git

_WORTH_SAVING_SECONDS = 0.9
# If a new test takes a port or a lock, the proof gets it, and the failure is the check's.
_HEAD_START_SECONDS = 0.05


@dataclass(eq=False)
class _Job:
    """One command on one commit."""

    step: RunChecks
    command: str
    tree: str
    is_proof: bool = False
    is_twin: bool = False
    """It repeats another job, only to show that the command can run beside itself."""
    result: CheckRun | None = None
    seconds: float = 0
    is_exact: bool = False

    @property
    def key(self) -> tuple[str, tuple[str, ...], str]:
        return self.tree, self.step.slot.setup, self.command

    @property
    def failed(self) -> bool:
        return self.result is not None and not self.result.passed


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
        self.pool.shared.saved_setups.are_wanted |= is_worth_it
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
        if step.baseline or self._is_running or not self.expect(step.commands):
            return
        groups = self._groups(step)
        jobs = [job for group in groups for job in group]
        usual = [self.runner.usual_seconds[job.command] for job in jobs if not job.is_twin]
        if sum(usual) - max(usual, default=0) < _WORTH_SAVING_SECONDS:
            return
        progress.doing(step.task, f"{len(jobs)} checks side by side")
        self._is_running = True
        try:
            async with self._spares_in_use:
                await self._run_groups(groups, [self.pool[step.slot.number], *self._spares()])
        finally:
            self._is_running = False
        if all(job.result for job in jobs):
            self._keep(jobs)
            if max(job.seconds for job in jobs) > sum(usual):  # they compete for the processor
                self.at_once = 1

    def _spares(self) -> list[PrivateRepository]:
        return [self.pool.spare(number) for number in range(1, self.at_once)]

    def _may_have_company(self, command: str) -> bool:
        return command in self.runner.usual_seconds and command not in self.runner.colliding

    def _groups(self, step: RunChecks) -> list[list[_Job]]:
        """The jobs that start together: a proof with two that must pass, and any other alone."""
        commands = tuple(command for command in step.commands if command not in step.may_fail)
        proof = step.upcoming_proof and self.prover.checks_for(step.upcoming_proof)
        old = (c for tests in step.upcoming_old_tests for c in self.old_tests.checks_for(tests))
        distinct: dict[object, _Job] = {}
        for job in self._jobs((step, *old), commands):
            distinct.setdefault(job.key, job)
        passing, groups = list(distinct.values()), []
        for job in self._jobs([proof] if proof and self.at_once > 2 else [], commands):
            pair = [other for other in passing if other.command == job.command][:2]
            if pair and job.key not in distinct:
                passing = [other for other in passing if other not in pair]
                twin = _Job(pair[0].step, job.command, pair[0].tree, is_twin=True)
                job.is_proof = True
                groups.append([*[*pair, twin][:2], job])
        passing.sort(key=lambda job: -self.runner.usual_seconds[job.command])
        return groups + [[job] for job in passing]

    def _jobs(self, steps: Iterable[RunChecks], commands: Sequence[str]) -> Iterator[_Job]:
        for step in steps:
            tree = self.git.tree_of(step.commit)
            for command in filter(self._may_have_company, step.commands):
                if command in commands and not self.runner.has_passed(tree, step, command):
                    yield _Job(step, command, tree)

    async def _run_groups(self, groups: list[list[_Job]], copies: list[PrivateRepository]) -> None:
        free: asyncio.Queue[PrivateRepository] = asyncio.Queue()
        for copy in copies:
            free.put_nowait(copy)
        setting_up = asyncio.Lock()  # so that one runs `setup`, and the others copy its files

        async def prepare(job: _Job, copy: PrivateRepository) -> None:
            wanted = job.step.commit, job.step.slot.setup, fidelity_of(job.step)
            if not copy.is_set_up_for(*wanted):
                async with setting_up:
                    if any(other.installed_files.failure for other in tried):
                        return
                    await copy.show(*wanted)
                    tried.append(copy)
            job.is_exact = await copy.begin_check(*wanted)

        async def run(job: _Job, copy: PrivateRepository, ready: asyncio.Barrier) -> None:
            await prepare(job, copy)
            await ready.wait()
            if not any(other.installed_files.failure for other in (copy, *tried)):
                await asyncio.sleep(0 if job.is_proof else _HEAD_START_SECONDS)
                await self._run_job(job, copy)
            free.put_nowait(copy)

        tried: list[PrivateRepository] = []
        try:
            async with asyncio.TaskGroup() as tasks:
                for group in groups:
                    ready = asyncio.Barrier(len(group))
                    for job in group:
                        tasks.create_task(run(job, await free.get(), ready))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _run_job(self, job: _Job, copy: PrivateRepository) -> None:
        limit = time_limit(self.runner.usual_seconds[job.command])
        async with self.runner.turns.take(alone=False):
            job.result, _, job.seconds = await self.runner.execute(
                copy, job.step.commit, job.command, limit
            )

    def _keep(self, jobs: list[_Job]) -> None:
        proofs = [job for job in jobs if job.is_proof]
        in_doubt = {job.command for job in jobs if job.failed and not job.is_proof}
        if not any(job.failed for job in proofs):  # as when all of them talk to one server
            in_doubt |= {job.command for job in proofs}
        for job in jobs:
            assert job.result, "every job has run"
            if job.command in in_doubt or job.result.code is None:
                self.runner.failed_in_company |= {job.key: job.result} if job.failed else {}
            elif job.failed:
                self.runner.failed_as_expected[job.key] = job.result
            else:
                passed = CheckResults(
                    commit=job.step.commit,
                    tree=job.tree,
                    setup=job.step.slot.setup,
                    runs=(job.result,),
                    exact=job.is_exact,
                )
                self.runner.remember([passed])
