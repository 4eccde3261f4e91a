"""Runs one workflow's steps on a worker: fetches the inputs, executes, and pushes the results."""

import asyncio
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from sdd.config.settings import Config
from sdd.domain.errors import Paused, SddError
from sdd.domain.facts import AttemptEnded
from sdd.domain.frozen import Frozen, digest
from sdd.domain.steps import AnyStep, Dispatch, Reply
from sdd.effects.executor import Executor
from sdd.engines.temporal import artifacts
from sdd.engines.temporal.artifacts import Artifacts
from sdd.engines.temporal.messages import Failure, StepInput, StepOutcome
from sdd.engines.temporal.remote_store import RemoteError, RemoteStore
from sdd.engines.temporal.reporter import Reporter
from sdd.git.command import BOOKKEEPER
from sdd.store.journal import Record, result_record
from sdd.store.paths import RunPaths
from sdd.system import clock

_CLEANUP_SECONDS = 20
_PUSH_RETRY_SECONDS = 5
_SNAPSHOT_AUTHOR = f"<{BOOKKEEPER['GIT_AUTHOR_EMAIL']}>"


class StepRunner:
    def __init__(
        self,
        worker: str,
        workflow: str,
        paths: RunPaths,
        store: RemoteStore,
        executor: Executor,
        config: Config,
    ) -> None:
        """`worker` marks the conversations that only this machine can resume."""
        self.workflow, self._resume_prefix, self._folder = workflow, f"{worker}:", paths.folder
        self._store, self._executor, self._config = store, executor, config
        self._on_remote: set[str] = set()

    async def close(self) -> None:
        await self._executor.close()

    async def execute(self, step_input: StepInput, slot: int, reporter: Reporter) -> StepOutcome:
        try:
            outcome = await self._execute(step_input, slot, reporter)
            if reporter.may_be_replaced():  # then the outcome is refused, with the usage in it
                await reporter.deliver_usage(self._push)
        except BaseException:
            with suppress(TimeoutError, SddError, OSError):
                async with clock.timeout(_CLEANUP_SECONDS):
                    await reporter.deliver_usage(self._push)
            raise
        return outcome

    async def _execute(self, step_input: StepInput, slot: int, reporter: Reporter) -> StepOutcome:
        key, step = step_input.key, self._for_this_worker(step_input.read(), slot)
        await self._fetch_inputs(step_input, step, reporter)
        partial = self._partial_work(step)
        try:
            async with reporter.reporting(self._push, self._config.budget is not None):
                result = await self._executor.execute(key, step, reporter, reporter)
        except SddError as error:
            await self._push_with_retries(
                reporter, [], await self._save_unfinished(step, partial), {}
            )
            return StepOutcome(report=reporter.report(), failure=Failure.of(error))
        except BaseException:
            with suppress(TimeoutError, SddError, OSError):
                async with clock.timeout(_CLEANUP_SECONDS):
                    await self._push([], await self._save_unfinished(step, partial))
            raise
        if isinstance(result, Reply) and result.resume:
            result = result.replace(resume=self._resume_prefix + result.resume)
        record = result_record(key, step_input.kind, step.cache_key(), result)
        outcome = StepOutcome(report=reporter.report(record))
        copies = {}
        if isinstance(step, Dispatch):  # an outage may outlast the Temporal SDK's retries
            copies[f"{self._folder_of(step_input)}/outcome"] = outcome.model_dump_json().encode()
        await self._push_with_retries(reporter, [record], self._extra_refs(step, result), copies)
        return outcome

    async def lost_outcome(self, step_input: StepInput) -> StepOutcome | None:
        """The outcome of an earlier try that finished but could not report it."""
        folder = self._folder_of(step_input)
        await self._store.fetch([f"{folder}/*"])
        copies = await self._store.read([f"{folder}/outcome"])
        return next(map(StepOutcome.model_validate_json, copies.values()), None)

    def _folder_of(self, step_input: StepInput) -> str:
        return f"steps/{digest(self.workflow, step_input.key, step_input.step)}"

    def _for_this_worker(self, step: AnyStep, slot: int) -> AnyStep:
        if checkout_slot := getattr(step, "slot", None):
            step = step.replace(slot=checkout_slot.replace(number=slot))
        if isinstance(step, Dispatch) and step.resume:
            own = step.resume.startswith(self._resume_prefix)
            step = step.replace(
                resume=step.resume.removeprefix(self._resume_prefix) if own else None
            )
        return step

    async def _fetch_inputs(self, step_input: StepInput, step: AnyStep, reporter: Reporter) -> None:
        earlier = []
        if isinstance(step, Dispatch):
            earlier = await reporter.open_meter(step_input.key, step.writes)
        endings = (record for record in earlier if record["fact"] == AttemptEnded.tag)
        needed = Artifacts.of([json.loads(step_input.step), *endings])
        blobs, folders = artifacts.lacking(self._folder, needed.blobs), []
        if self._store.held(needed.commits) != needed.commits:
            folders += ["commits/*", "submodules/*"]
        if _writes(step) and earlier:
            folders.append("partial/*")
        await self._store.fetch([*blobs, *folders])
        artifacts.save(self._folder, await self._store.read(blobs))
        self._on_remote |= needed.blobs | needed.commits

    async def _push(
        self, records: Sequence[Record], refs: Iterable[str] = (), copies: Mapping[str, bytes] = {}
    ) -> None:
        named = Artifacts.of(records)
        files = artifacts.load(self._folder, named.files - self._on_remote)
        commits = self._store.held(named.commits - self._on_remote)
        await self._store.send({**files, **copies}, (*commits, *refs))
        self._on_remote |= {*files, *commits}

    async def _push_with_retries(
        self,
        reporter: Reporter,
        results: list[Record],
        refs: list[str],
        copies: Mapping[str, bytes],
    ) -> None:
        """Pushes the work, retrying up to `max_wait`, since doing it again would cost money."""
        deadline, warned = clock.now() + self._config.max_wait, False
        while True:
            try:
                return await self._push([*reporter.records(), *results], refs, copies)
            except RemoteError as error:
                if clock.now() > deadline:
                    raise Paused(f"{error}. Run the same command to try again.") from error
                if not warned:
                    warned = True
                    await reporter.tell(f"a worker holds finished work until it can push: {error}")
            await asyncio.sleep(_PUSH_RETRY_SECONDS)

    def _partial_work(self, step: AnyStep) -> dict[str, str]:
        return self._store.listed("partial") if _writes(step) else {}

    async def _save_unfinished(self, step: AnyStep, before: dict[str, str]) -> list[str]:
        """Snapshots a stopped writer's files, so that any worker can go on from them."""
        if isinstance(step, Dispatch):
            await self._executor.pool[step.slot.number].save_unfinished()
        return [name for name, at in self._partial_work(step).items() if before.get(name) != at]

    def _extra_refs(self, step: AnyStep, result: Frozen) -> list[str]:
        """Refs that a writer made and its result does not name. Snapshots come with a notice."""
        if not _writes(step):
            return []
        snapshots = []
        if isinstance(result, Reply) and result.notices:
            pins = self._store.listed("commits", "authoremail")
            snapshots = [name for name, author in pins.items() if author == _SNAPSHOT_AUTHOR]
        return [*snapshots, *self._store.listed("submodules")]


def _writes(step: AnyStep) -> bool:
    return isinstance(step, Dispatch) and step.writes
