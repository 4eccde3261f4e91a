"""Where one worker carries out one workflow's steps: it fetches, executes and pushes."""

import asyncio
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from sdd.domain.errors import Paused, SddError
from sdd.domain.facts import Ended
from sdd.domain.model import Frozen, digest
from sdd.domain.steps import AnyStep, Dispatch, Reply
from sdd.effects.config import Config
from sdd.effects.executor import Executor
from sdd.effects.git import BOOKKEEPER
from sdd.engines.temporal import cargo
from sdd.engines.temporal.cargo import Cargo
from sdd.engines.temporal.courier import Courier
from sdd.engines.temporal.depot import Depot, RemoteError
from sdd.engines.temporal.messages import Assignment, Failure, Outcome
from sdd.store.journal import Record, result_record
from sdd.store.places import Place
from sdd.system import clock

_PARTING_SECONDS = 20
_PUSH_AGAIN_SECONDS = 5
_SNAPSHOT_AUTHOR = f"<{BOOKKEEPER['GIT_AUTHOR_EMAIL']}>"


class Bench:
    def __init__(
        self,
        worker: str,
        workflow: str,
        place: Place,
        depot: Depot,
        executor: Executor,
        config: Config,
    ) -> None:
        """`worker` marks the conversations that only this machine can resume."""
        self.workflow, self._mark, self._folder = workflow, f"{worker}:", place.folder
        self._depot, self._executor, self._config = depot, executor, config
        self._shipped: set[str] = set()

    async def close(self) -> None:
        await self._executor.close()

    async def carry_out(self, assignment: Assignment, slot: int, courier: Courier) -> Outcome:
        try:
            outcome = await self._execute(assignment, slot, courier)
            if courier.may_be_replaced():  # then the outcome is refused, with the usage in it
                await courier.deliver_usage(self._ship)
        except BaseException:
            with suppress(TimeoutError, SddError, OSError):
                async with clock.timeout(_PARTING_SECONDS):
                    await courier.deliver_usage(self._ship)
            raise
        return outcome

    async def _execute(self, assignment: Assignment, slot: int, courier: Courier) -> Outcome:
        key, step = assignment.key, self._localised(assignment.read(), slot)
        await self._receive(assignment, step, courier)
        partial = self._partial_work(step)
        try:
            async with courier.reporting(self._ship, self._config.budget is not None):
                result = await self._executor.carry_out(key, step, courier, courier)
        except SddError as error:
            await self._hand_over(courier, [], await self._salvage(step, partial), {})
            return Outcome(report=courier.report(), failure=Failure.of(error))
        except BaseException:
            with suppress(TimeoutError, SddError, OSError):
                async with clock.timeout(_PARTING_SECONDS):
                    await self._ship([], await self._salvage(step, partial))
            raise
        if isinstance(result, Reply) and result.resume:
            result = result.but(resume=self._mark + result.resume)
        record = result_record(key, assignment.kind, step.essence(), result)
        outcome = Outcome(report=courier.report(record))
        copies = {}
        if isinstance(step, Dispatch):  # the server may be away for longer than its client tries
            copies[f"{self._folder_of(assignment)}/outcome"] = outcome.model_dump_json().encode()
        await self._hand_over(courier, [record], self._unnamed_work(step, result), copies)
        return outcome

    async def lost_outcome(self, assignment: Assignment) -> Outcome | None:
        """That of an earlier try, which finished but could not say so."""
        folder = self._folder_of(assignment)
        await self._depot.fetch([f"{folder}/*"])
        copies = await self._depot.read([f"{folder}/outcome"])
        return next(map(Outcome.model_validate_json, copies.values()), None)

    def _folder_of(self, assignment: Assignment) -> str:
        return f"steps/{digest(self.workflow, assignment.key, assignment.step)}"

    def _localised(self, step: AnyStep, slot: int) -> AnyStep:
        if site := getattr(step, "site", None):
            step = step.but(site=site.but(slot=slot))
        if isinstance(step, Dispatch) and step.resume:
            own = step.resume.startswith(self._mark)
            step = step.but(resume=step.resume.removeprefix(self._mark) if own else None)
        return step

    async def _receive(self, assignment: Assignment, step: AnyStep, courier: Courier) -> None:
        earlier = []
        if isinstance(step, Dispatch):
            earlier = await courier.open_meter(assignment.key, step.writes)
        endings = (record for record in earlier if record["fact"] == Ended.tag)
        needed = Cargo.of([json.loads(assignment.step), *endings])
        blobs, folders = cargo.lacking(self._folder, needed.blobs), []
        if self._depot.held(needed.commits) != needed.commits:
            folders += ["commits/*", "submodules/*"]
        if _writes(step) and earlier:
            folders.append("partial/*")
        await self._depot.fetch([*blobs, *folders])
        cargo.unload(self._folder, await self._depot.read(blobs))
        self._shipped |= needed.blobs | needed.commits

    async def _ship(
        self, records: Sequence[Record], refs: Iterable[str] = (), copies: Mapping[str, bytes] = {}
    ) -> None:
        named = Cargo.of(records)
        files = cargo.load(self._folder, named.files - self._shipped)
        commits = self._depot.held(named.commits - self._shipped)
        await self._depot.send({**files, **copies}, (*commits, *refs))
        self._shipped |= {*files, *commits}

    async def _hand_over(
        self, courier: Courier, results: list[Record], refs: list[str], copies: Mapping[str, bytes]
    ) -> None:
        """The work is paid for, so it waits for the remote rather than be done again."""
        deadline, told = clock.now() + self._config.max_wait, False
        while True:
            try:
                return await self._ship([*courier.records(), *results], refs, copies)
            except RemoteError as error:
                if clock.now() > deadline:
                    raise Paused(f"{error}. Run the same command to try again.") from error
                if not told:
                    told = True
                    await courier.tell(f"a worker holds finished work until it can push: {error}")
            await asyncio.sleep(_PUSH_AGAIN_SECONDS)

    def _partial_work(self, step: AnyStep) -> dict[str, str]:
        return self._depot.listed("partial") if _writes(step) else {}

    async def _salvage(self, step: AnyStep, before: dict[str, str]) -> list[str]:
        """Snapshots a stopped writer's files, so that any worker can go on from them."""
        if isinstance(step, Dispatch):
            await self._executor.pool[step.site.slot].salvage()
        return [name for name, at in self._partial_work(step).items() if before.get(name) != at]

    def _unnamed_work(self, step: AnyStep, result: Frozen) -> list[str]:
        """What a writer made that its result does not name. A notice tells of any snapshot."""
        if not _writes(step):
            return []
        snapshots = []
        if isinstance(result, Reply) and result.notices:
            pins = self._depot.listed("commits", "authoremail")
            snapshots = [name for name, author in pins.items() if author == _SNAPSHOT_AUTHOR]
        return [*snapshots, *self._depot.listed("submodules")]


def _writes(step: AnyStep) -> bool:
    return isinstance(step, Dispatch) and step.writes
