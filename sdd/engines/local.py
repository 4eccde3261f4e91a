"""The default engine: one process, with the journal as its memory."""

from collections.abc import Awaitable, Callable
from typing import cast

from sdd.domain.facts import Fact
from sdd.domain.state import State
from sdd.domain.steps import AnyStep, Checked, Returned_co, RunChecks, Step
from sdd.effects.books import Audience
from sdd.effects.branches import RunBranch
from sdd.effects.checkouts.pool import pool_folder
from sdd.effects.executor import Equipment, Executor
from sdd.effects.repository import Repository
from sdd.flows.context import Context
from sdd.store.run import OpenRun
from sdd.system.faults import fault_points


class LocalEngine:
    def __init__(
        self, run: OpenRun, repository: Repository, equipment: Equipment, audience: Audience
    ) -> None:
        self._run, self._audience = run, audience
        place, started, branch = run.place, run.state.started, None
        if not started.in_place:
            branch = RunBranch(repository, place, run.state, pool_folder(repository, place))
        self._executor = Executor(equipment, repository, place, started, branch)
        self._executor.checker.remember(
            Checked.model_validate(record["data"])
            for record in run.contents.results.values()
            if record["step"] == RunChecks.tag
        )

    async def run(self, flow: Callable[[Context], Awaitable[None]]) -> None:
        await self._executor.start(self._run)
        try:
            await flow(self)
        finally:
            await self._executor.close()

    @property
    def state(self) -> State:
        return self._run.state

    async def do(self, key: str, step: Step[Returned_co]) -> Returned_co:
        essence = step.essence()
        if (key, essence) not in self._run.contents.results:
            with fault_points(f"step {key}"):
                carry_out = self._executor.carry_out
                result = await carry_out(key, cast(AnyStep, step), self._run, self._audience)
            self._run.keep(key, step.tag, essence, result)
        # Read back even when fresh, so that a resumed flow sees exactly what this one does.
        return step.returns.model_validate(self._run.contents.results[key, essence]["data"])

    async def note(self, key: str, fact: Fact) -> None:
        self._run.note(key, fact)
