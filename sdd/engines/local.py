"""The default engine: one process, which keeps its state in the journal."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import cast

from sdd.domain.facts import Fact
from sdd.domain.state import State
from sdd.domain.steps import AnyStep, CheckResults, Returned_co, RunChecks, Step
from sdd.effects.checkouts.users_branch import UsersBranch
from sdd.effects.executor import Executor
from sdd.effects.reporting import Progress
from sdd.effects.runtime import Runtime
from sdd.flows.context import Context
from sdd.git.branches import RunBranch
from sdd.git.repository import Repository
from sdd.store.run import LockedRun
from sdd.system.faults import fault_points

_POLL_SECONDS = 0.2


class LocalEngine:
    def __init__(
        self,
        run: LockedRun,
        repository: Repository,
        runtime: Runtime,
        progress: Progress,
        inputs_changed: Callable[[], bool] = lambda: False,
    ) -> None:
        self._run, self._progress, self.inputs_changed = run, progress, inputs_changed
        self._message_taken = asyncio.Event()
        paths, started, branch = run.paths, run.state.started, None
        if started.commits:
            branch = (UsersBranch if started.in_place else RunBranch)(repository, paths, run.state)
        self._executor = Executor(runtime, repository, paths, started, branch)
        self._executor.check_runner.remember(
            CheckResults.model_validate(record["data"])
            for record in run.contents.results.values()
            if record["step"] == RunChecks.tag
        )

    async def run(self, flow: Callable[[Context], Awaitable[None]]) -> None:
        await self._executor.pool.save_unfinished()  # what a killed process left
        self._take_messages()
        watching = asyncio.ensure_future(self._watch_inbox())
        try:
            await flow(self)
        finally:
            # If it failed, so does the next step's own look at the inbox.
            watching.cancel()
            await asyncio.gather(watching, return_exceptions=True)
            await self._executor.close()

    @property
    def state(self) -> State:
        return self._run.state

    async def next_message(self) -> None:
        await self._message_taken.wait()
        self._message_taken.clear()

    async def do(self, key: str, step: Step[Returned_co]) -> Returned_co:
        cache_key = step.cache_key()
        if (key, cache_key) not in self._run.contents.results:
            with fault_points(f"step {key}"):
                execute = self._executor.execute
                result = await execute(key, cast(AnyStep, step), self._run, self._progress)
            self._run.keep(key, step.tag, cache_key, result)
            self._take_messages()
        # Read back even when fresh, so that a resumed flow sees exactly what this one does.
        return step.returns.model_validate(self._run.contents.results[key, cache_key]["data"])

    async def note(self, key: str, fact: Fact) -> None:
        self._run.note(key, fact)

    def _take_messages(self) -> None:
        if self._run.take_messages():
            self._message_taken.set()

    async def _watch_inbox(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._take_messages()
