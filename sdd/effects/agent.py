"""Gets one valid result out of a backend: repairs, retries, waits and gives up, for all of them."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sdd.backends.base import Backend, BackendFailure, Outcome, Request
from sdd.backends.table import BackendName
from sdd.domain import roles
from sdd.domain.errors import Paused
from sdd.domain.facts import Began
from sdd.domain.outline import Document
from sdd.domain.results import JudgeResult, MarkdownResult, Result
from sdd.domain.steps import Dispatch
from sdd.domain.text import one_line, parse_json
from sdd.effects.books import Audience, Books
from sdd.effects.cast import Player
from sdd.effects.config import Config
from sdd.effects.prompts import Occasion
from sdd.effects.tally import TICK_SECONDS, Tally, require_budget
from sdd.store.blobs import Blobs
from sdd.system import clock
from sdd.system.environment import redact
from sdd.system.faults import fault_points
from sdd.system.files import require_room
from sdd.system.isolation import Isolation
from sdd.system.rights import Rights

MAX_FAILURES = 3
_LONGEST_BACKOFF = 300


@dataclass(frozen=True)
class Job:
    """A dispatch, made ready to run."""

    key: str
    dispatch: Dispatch
    player: Player
    checkout: Path
    rights: Rights
    readable: tuple[Path, ...]
    documents: tuple[Document, ...]
    prompt: Callable[[Occasion], str]
    interrupted: bool = False
    """The checkout holds the work of an attempt that an earlier process made."""
    undo_edits: Callable[[], Awaitable[str]] | None = None
    """For judges: restores the checkout, and says what had been changed."""
    isolation: Isolation | None = None


@dataclass
class Obtained:
    result: Result
    resume: str | None


class Agents:
    def __init__(
        self, backends: Mapping[BackendName, Backend], config: Config, blobs: Blobs, folder: Path
    ) -> None:
        self._backends, self._config, self._blobs, self._folder = backends, config, blobs, folder
        self._quiet_until: dict[BackendName, float] = {}

    async def obtain(self, job: Job, books: Books, audience: Audience) -> Obtained:
        meter = books.state.meters.of(job.key, job.dispatch.essence())
        last = meter.attempts[-1].ended if meter.attempts else None
        if last and last.result and (job.interrupted or not job.dispatch.writes):
            # The agent had finished when the last process died.
            with suppress(roles.InvalidResult):  # an earlier release may have accepted more
                return Obtained(_valid(job, json.loads(self._blobs.get(last.result))), last.resume)

        resume, backoff = job.dispatch.resume, 1.0
        occasion = Occasion(
            resumed=bool(resume), interrupted=job.interrupted and bool(meter.attempts)
        )
        while True:
            await self._wait_out_rate_limit(job.player.backend)
            require_budget(books.state, self._config)
            require_room(self._folder)
            require_room(job.checkout)
            prompt = job.prompt(occasion)
            began = self._began(job, len(meter.attempts), prompt)
            tally = Tally(began, books, audience, self._config, self._folder)
            try:
                result, resume = await self._attempt(job, prompt, resume, tally)
            except BackendFailure as caught:
                failure = caught
            except BaseException as error:
                tally.end("stopped", detail=str(error))
                raise
            else:
                stored = self._blobs.put(result.model_dump_json(by_alias=True, indent=1))
                tally.end("done", result=stored, resume=resume)
                return Obtained(result, resume)

            reason = one_line(redact(str(failure)), 600)
            if failure.kind in ("rate_limit", "transient"):
                tally.end("waiting", detail=reason, resume=failure.resume)
                delay = (
                    backoff if failure.retry_after_s is None else max(failure.retry_after_s, 0.1)
                )
                backoff = min(backoff * 2, _LONGEST_BACKOFF)
                await self._wait(job, failure, delay, meter.waited, tally, audience)
                if failure.resume:
                    resume, occasion = failure.resume, Occasion(nudge=True)
                elif job.dispatch.writes:
                    occasion = occasion.but(interrupted=True)
                continue

            tally.end("failed", detail=reason, resume=failure.resume)
            # A wrapper may call a lost conversation fatal, so a fresh one gets its chance.
            if (failure.kind == "fatal" and not resume) or meter.failures >= MAX_FAILURES:
                raise Paused(
                    f"{_who(job)} keeps failing: {reason}. Run the same command to try again."
                )
            audience.say(f"{_who(job)} is tried again: {reason}")
            resume = failure.resume if meter.failures == 1 else None
            occasion = Occasion(
                nudge=bool(resume), interrupted=job.dispatch.writes, complaint=reason
            )

    async def _attempt(
        self, job: Job, prompt: str, resume: str | None, tally: Tally
    ) -> tuple[Result, str | None]:
        try:
            outcome = await self._call(job, prompt, resume, tally)
        finally:
            edited = await job.undo_edits() if job.undo_edits else ""
        if edited:
            raise BackendFailure("spoiled", f"{VOID}, as it changed {edited}; the change is gone")
        try:
            return _valid(job, _storable(outcome.result)), outcome.resume
        except roles.InvalidResult as error:
            message = f"its result was not valid: {error}"
            raise BackendFailure("spoiled", message, resume=outcome.resume) from error

    async def _call(self, job: Job, prompt: str, resume: str | None, tally: Tally) -> Outcome:
        dispatch = job.dispatch
        request = Request(
            role=dispatch.role,
            tier=job.player.tier,
            model=job.player.model,
            effort=job.player.effort,
            prompt=prompt,
            schema=roles.schema(dispatch.role),
            rights=job.rights,
            checkout=job.checkout,
            readable=job.readable,
            resume=resume,
            task=dispatch.task,
            round=dispatch.round,
            question=dispatch.topic,
            items=tuple(item.model_dump() for item in dispatch.items),
            isolation=job.isolation,
        )
        ticking = asyncio.create_task(tally.tick())
        try:
            with fault_points(f"agent {job.key}"):
                async with clock.timeout(tally.seconds_left):
                    return await self._backends[job.player.backend].run(request, tally.emit)
        except TimeoutError:
            limit = f"dispatch_timeout = {self._config.dispatch_timeout:g}"
            raise BackendFailure("spoiled", f"it timed out ({limit})") from None
        finally:
            ticking.cancel()

    def _began(self, job: Job, attempt: int, prompt: str) -> Began:
        dispatch, player = job.dispatch, job.player
        return Began(
            tasks=(dispatch.task,) if dispatch.task else (),
            step=job.key,
            essence=dispatch.essence(),
            attempt=attempt,
            role=dispatch.role,
            round=dispatch.round,
            tier=player.tier,
            model=player.model,
            backend=player.backend,
            prompt=self._blobs.put(prompt),
            documents=job.documents,
        )

    async def _wait(
        self,
        job: Job,
        failure: BackendFailure,
        delay: float,
        waited: float,
        tally: Tally,
        audience: Audience,
    ) -> None:
        kind = "a rate limit" if failure.kind == "rate_limit" else "a passing failure"
        cause = f"{_who(job)} met {kind} ({one_line(redact(str(failure)), 200)})"
        if waited + delay > self._config.max_wait:
            raise Paused(
                f"{cause}; waiting {delay:,.0f} s more would pass max_wait = "
                f"{self._config.max_wait:g}. Run the same command to try again."
            )
        until = time.strftime("%H:%M:%S", time.localtime(time.time() + delay))
        audience.say(f"{cause}; waiting {delay:,.0f} s, until {until}")
        audience.doing(job.dispatch.task, f"waiting until {until}")
        if failure.kind == "rate_limit":
            known = self._quiet_until.get(job.player.backend, 0)
            self._quiet_until[job.player.backend] = max(known, time.monotonic() + delay)
        while delay > 0:
            stretch, since = min(delay, TICK_SECONDS), time.monotonic()
            try:
                await asyncio.sleep(stretch)
            finally:
                tally.waited(min(stretch, time.monotonic() - since))
            delay -= stretch

    async def _wait_out_rate_limit(self, backend: BackendName) -> None:
        while (remaining := self._quiet_until.get(backend, 0) - time.monotonic()) > 0:
            await asyncio.sleep(remaining)


VOID = "its verdict is void"


def _who(job: Job) -> str:
    task = job.dispatch.task
    return f"the {job.dispatch.role}" + (f" of task {task}" if task else "")


def _storable(raw: object) -> object:
    try:
        return parse_json(redact(json.dumps(raw)))
    except (ValueError, RecursionError) as error:
        raise roles.InvalidResult(f"it cannot be stored as JSON: {error}") from error


def _valid(job: Job, raw: object) -> Result:
    dispatch = job.dispatch
    result = roles.validate(dispatch.role, raw, dispatch.topic, [i.id for i in dispatch.items])
    if dispatch.role in ("planner", "refiner") and isinstance(result, MarkdownResult):
        from sdd.plan.parse import parse_plan

        if errors := parse_plan(result.markdown).errors:
            raise roles.InvalidResult(f"the plan fails `sdd check`: {'; '.join(map(str, errors))}")
    if isinstance(result, JudgeResult) and (rubric := dispatch.briefing.rubric):
        # A wrong number may stand for an essential item, which would then pass.
        size = len(rubric.checklist)
        if size and any(not 1 <= number <= size for number in result.checklist_failed):
            raise roles.InvalidResult(f"checklist_failed: the items are numbered 1 to {size}")
    return result
