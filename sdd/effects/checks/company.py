"""Hands out private repositories to checks that run at once."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from sdd.domain.steps import RunChecks
from sdd.effects.checkouts.private_repository import PrivateRepository
from sdd.effects.checks.prover import time_limit
from sdd.effects.checks.runner import CheckRunner, Try, fidelity_of

# If a new test takes a port or a lock, the proof gets it, and the failure is the check's.
_HEAD_START_SECONDS = 0.05


@dataclass(eq=False)
class Job:
    """One command on one commit."""

    step: RunChecks
    command: str
    tree: str
    is_proof: bool = False
    is_twin: bool = False
    """It repeats another job, only to show that the command can run beside itself."""
    tried: Try | None = None

    @property
    def key(self) -> tuple[str, tuple[str, ...], str]:
        return self.tree, self.step.slot.setup, self.command

    @property
    def failed(self) -> bool:
        return self.tried is not None and not self.tried.run.passed


class Company:
    def __init__(self, runner: CheckRunner, copies: Sequence[PrivateRepository]) -> None:
        self._runner = runner
        self._free: asyncio.Queue[PrivateRepository] = asyncio.Queue()
        for copy in copies:
            self._free.put_nowait(copy)
        self._setting_up = asyncio.Lock()
        """So that one runs `setup`, and the others copy its files."""
        self._setup_failed = False

    async def run(self, groups: Sequence[Sequence[Job]], set_up_for: RunChecks | None) -> None:
        """The jobs of a group start together. None starts once `setup` has failed.

        With `set_up_for`, the first copy runs no job. It runs `setup` for those checks instead.
        """
        try:
            async with asyncio.TaskGroup() as tasks:
                if set_up_for:
                    tasks.create_task(self._set_up(set_up_for, await self._free.get()))
                for group in groups:
                    ready = asyncio.Barrier(len(group))
                    for job in group:
                        tasks.create_task(self._run_job(job, await self._free.get(), ready))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _set_up(self, step: RunChecks, copy: PrivateRepository) -> None:
        async with self._runner.turns.take(alone=False):  # a job may collide with this too
            await self._prepare(step, copy)

    async def _run_job(self, job: Job, copy: PrivateRepository, ready: asyncio.Barrier) -> None:
        await self._prepare(job.step, copy)
        await ready.wait()
        if not self._setup_failed:
            if ready.parties > 1 and not job.is_proof:
                await asyncio.sleep(_HEAD_START_SECONDS)
            limit = time_limit(self._runner.usual_seconds[job.command])
            job.tried = await self._runner.execute(
                copy, job.step.commit, job.command, is_exact=False, limit=limit
            )
        self._free.put_nowait(copy)

    async def _prepare(self, step: RunChecks, copy: PrivateRepository) -> None:
        wanted = step.commit, step.slot.setup, fidelity_of(step)
        if not copy.is_set_up_for(*wanted):
            async with self._setting_up:
                if self._setup_failed:
                    return
                await copy.show(*wanted)
        self._setup_failed |= copy.installed_files.failure is not None
        await copy.begin_check(*wanted)
