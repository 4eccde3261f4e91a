"""Gets one valid result from any backend, with repairs, retries, waits and fallbacks."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sdd.backends.base import Backend, BackendFailure, Outcome, Request
from sdd.backends.table import BackendName
from sdd.config.settings import Config
from sdd.domain import reading, roles
from sdd.domain.errors import Paused
from sdd.domain.facts import AttemptEnded, AttemptStarted
from sdd.domain.plan_snapshot import Document
from sdd.domain.results import JudgeResult, MarkdownResult, PreflightResult, Result
from sdd.domain.steps import Dispatch
from sdd.domain.text import one_line, parse_json
from sdd.effects.agents.model_check import ModelCheck
from sdd.effects.agents.model_router import ModelChoice
from sdd.effects.agents.prompts import RetryContext
from sdd.effects.agents.route import Outage, Route, marked_token
from sdd.effects.agents.usage_meter import TICK_SECONDS, UsageMeter, require_budget
from sdd.effects.reporting import Progress, Recorder
from sdd.store.blobs import Blobs
from sdd.system import clock
from sdd.system.faults import fault_points
from sdd.system.files import require_room
from sdd.system.rights import Isolation, Rights
from sdd.system.secrets import mask, mask_data

MAX_FAILURES = 3
_TRY_AGAIN = "Run the same command to try again."
_AFTER_A_REFUSAL = (
    "Name another model with --model or in the `fallback` setting, or reword the task, and run "
    "this again."
)


@dataclass(frozen=True)
class PreparedDispatch:
    """A dispatch, made ready to run."""

    key: str
    dispatch: Dispatch
    choices: tuple[ModelChoice, ...]
    """The role's own model, and then the fallback entries."""
    checkout: Path
    rights: Callable[[BackendName], Rights]
    readable: tuple[Path, ...]
    documents: tuple[Document, ...]
    prompt: Callable[[BackendName, RetryContext], str]
    interrupted: bool = False
    """The checkout holds the work of an attempt that an earlier process made."""
    undo_edits: Callable[[], Awaitable[str]] | None = None
    """For judges: restores the checkout, and says what had been changed."""
    isolation: Isolation | None = None


@dataclass
class AgentResult:
    result: Result
    resume: str | None


class AgentRunner:
    def __init__(
        self,
        backends: Mapping[BackendName, Backend],
        config: Config,
        blobs: Blobs,
        folder: Path,
        before_dispatch: Callable[[], Awaitable[None]] | None = None,
        model_check: ModelCheck | None = None,
    ) -> None:
        self._backends, self._config, self._blobs, self._folder = backends, config, blobs, folder
        self._before_dispatch, self._model_check = before_dispatch, model_check
        self._outages: dict[Hashable, Outage] = {}

    async def run(
        self, prepared: PreparedDispatch, recorder: Recorder, progress: Progress
    ) -> AgentResult:
        meter = recorder.state.usage.of(prepared.key, prepared.dispatch.cache_key())
        last = meter.attempts[-1].ended if meter.attempts else None
        if last and last.result and (prepared.interrupted or not prepared.dispatch.writes):
            # The agent had finished when the last process died.
            with suppress(roles.InvalidResult):  # checked like any reply, and else asked for again
                result = _valid(prepared, json.loads(self._blobs.get(last.result)), self._blobs)
                return AgentResult(result, _token(meter.attempts[-1].began, last))

        route = Route(prepared.choices, self._outages)
        while (delay := route.start()) > 0:  # for a limit that another dispatch has met
            if meter.waited + delay > self._config.max_wait:
                break  # its own call will say why the run pauses
            await asyncio.sleep(delay)
        resume = route.own_token(prepared.dispatch.resume)
        retry = RetryContext(
            resumed=bool(resume), interrupted=prepared.interrupted and bool(meter.attempts)
        )
        while True:
            require_budget(recorder.state, self._config)
            require_room(self._folder)
            require_room(prepared.checkout)
            choice = route.choice
            prompt = mask(prepared.prompt(choice.backend, retry))
            started = self._attempt_started(prepared, route, len(meter.attempts), prompt)
            usage_meter = UsageMeter(started, recorder, progress, self._config, self._folder)
            try:
                await self._check_models(prepared, choice, usage_meter, progress)
                request = _request(prepared, route, prompt, resume)
                result, resume = await self._attempt(prepared, choice.backend, request, usage_meter)
            except BackendFailure as caught:
                failure = caught
            except BaseException as error:
                usage_meter.end("stopped", detail=str(error))
                raise
            else:
                route.succeeded()
                stored = self._blobs.put(result.model_dump_json(by_alias=True, indent=1))
                ended = usage_meter.end("done", result=stored, resume=resume)
                return AgentResult(result, _token(started, ended))

            reason = one_line(mask(str(failure)), 600)
            # A wrapper may report a lost conversation as fatal, so a new one is tried first.
            is_fatal = failure.kind == "fatal" and not resume
            may_wait, wait = self._config.max_wait - meter.waited, None
            if failure.kind in ("rate_limit", "transient"):
                wait = route.after_outage(failure, may_wait, usage_meter.unanswered)
            elif is_fatal or failure.kind == "refused":
                wait = route.after_rejection()

            if wait is not None:
                has_moved = route.choice != choice
                usage_meter.end(
                    "moved" if has_moved else "waiting", detail=reason, resume=failure.resume
                )
                cause = _cause(prepared, failure, choice, route.choice)
                await self._wait(prepared, cause, wait, may_wait, usage_meter, progress)
                if has_moved:  # the files stay, but no other model can take up the conversation
                    resume, retry = None, RetryContext(interrupted=prepared.dispatch.writes)
                elif failure.resume:
                    resume, retry = failure.resume, RetryContext(nudge=True)
                elif prepared.dispatch.writes:
                    retry = retry.replace(interrupted=True)
                continue

            usage_meter.end(
                "failed",
                detail=reason,
                resume=failure.resume,
                voided=isinstance(failure, _JudgeEditedFiles),
            )
            if is_fatal or meter.failures >= MAX_FAILURES:
                advice = _AFTER_A_REFUSAL if failure.kind == "refused" else _TRY_AGAIN
                raise Paused(f"{_who(prepared)} keeps failing: {reason}. {advice}")
            progress.say(f"{_who(prepared)} is tried again: {reason}")
            resume = failure.resume if meter.failures == 1 else None
            retry = RetryContext(
                nudge=bool(resume), interrupted=prepared.dispatch.writes, complaint=reason
            )

    async def _check_models(
        self, prepared: PreparedDispatch, choice: ModelChoice, meter: UsageMeter, progress: Progress
    ) -> None:
        if check := self._model_check:
            with meter.not_timing():
                await check.run(prepared.dispatch.role, choice, meter.emit, progress)

    async def _attempt(
        self, prepared: PreparedDispatch, backend: BackendName, request: Request, meter: UsageMeter
    ) -> tuple[Result, str | None]:
        if self._before_dispatch:
            with meter.not_timing():
                await self._before_dispatch()
        try:
            outcome = await self._call(prepared.key, self._backends[backend], request, meter)
        finally:
            edited = await prepared.undo_edits() if prepared.undo_edits else ""
        if edited:
            raise _JudgeEditedFiles(
                "spoiled", f"its verdict is void, as it changed {edited}; the change is gone"
            )
        try:
            return _valid(prepared, _storable(outcome.result), self._blobs), outcome.resume
        except roles.InvalidResult as error:
            message = f"its result was not valid: {error}"
            raise BackendFailure("spoiled", message, resume=outcome.resume) from error

    async def _call(
        self, key: str, backend: Backend, request: Request, meter: UsageMeter
    ) -> Outcome:
        ticking = asyncio.create_task(meter.tick())
        try:
            with fault_points(f"agent {key}"):
                async with clock.timeout(meter.seconds_left):
                    return await backend.run(request, meter.emit)
        except TimeoutError:
            limit = f"dispatch_timeout = {self._config.dispatch_timeout:g}"
            raise BackendFailure("spoiled", f"it timed out ({limit})") from None
        finally:
            ticking.cancel()

    def _attempt_started(
        self, prepared: PreparedDispatch, route: Route, attempt: int, prompt: str
    ) -> AttemptStarted:
        dispatch, choice = prepared.dispatch, route.choice
        return AttemptStarted(
            tasks=(dispatch.task,) if dispatch.task else (),
            step=prepared.key,
            cache_key=dispatch.cache_key(),
            attempt=attempt,
            role=dispatch.role,
            round=dispatch.round,
            tier=choice.tier,
            model=choice.model,
            backend=choice.backend,
            in_place_of=route.in_place_of,
            prompt=self._blobs.put(prompt),
            documents=prepared.documents,
        )

    async def _wait(
        self,
        prepared: PreparedDispatch,
        cause: str,
        delay: float,
        may_wait: float,
        meter: UsageMeter,
        progress: Progress,
    ) -> None:
        if not delay:
            progress.say(cause)
            return
        if delay > may_wait:
            raise Paused(
                f"{cause}; waiting {delay:,.0f} s more would pass max_wait = "
                f"{self._config.max_wait:g}. {_TRY_AGAIN}"
            )
        until = time.strftime("%H:%M:%S", time.localtime(time.time() + delay))
        progress.say(f"{cause}; waiting {delay:,.0f} s, until {until}")
        progress.doing(prepared.dispatch.task, f"waiting until {until}")
        while delay > 0:
            interval, since = min(delay, TICK_SECONDS), time.monotonic()
            try:
                await asyncio.sleep(interval)
            finally:
                meter.waited(min(interval, time.monotonic() - since))
            delay -= interval


class _JudgeEditedFiles(BackendFailure):
    """A read-only role changed files."""


def _who(prepared: PreparedDispatch) -> str:
    task = prepared.dispatch.task
    return f"the {prepared.dispatch.role}" + (f" of task {task}" if task else "")


def _request(prepared: PreparedDispatch, route: Route, prompt: str, resume: str | None) -> Request:
    dispatch, choice = prepared.dispatch, route.choice
    return Request(
        role=dispatch.role,
        tier=choice.tier,
        model=choice.model,
        effort=choice.effort,
        prompt=prompt,
        schema=roles.schema(dispatch.role),
        rights=prepared.rights(choice.backend),
        checkout=prepared.checkout,
        readable=prepared.readable,
        resume=resume,
        task=dispatch.task,
        round=dispatch.round,
        question=dispatch.topic,
        items=tuple(item.model_dump() for item in dispatch.items),
        isolation=prepared.isolation,
        max_silence_s=route.max_silence_s,
    )


def _cause(
    prepared: PreparedDispatch, failure: BackendFailure, failed: ModelChoice, next: ModelChoice
) -> str:
    kinds = {"rate_limit": "a rate limit", "transient": "a passing failure"}
    said = one_line(mask(str(failure)), 200)
    cause = f"{_who(prepared)} met {kinds.get(failure.kind, 'a refusal')} ({said})"
    return cause if next == failed else f"{cause}, and moves from {failed} to {next}"


def _token(began: AttemptStarted, ended: AttemptEnded) -> str | None:
    if began.in_place_of:
        return marked_token(ended.resume, began.backend, began.model)
    return ended.resume


def _storable(raw: object) -> object:
    try:
        return mask_data(parse_json(json.dumps(raw)))
    except (TypeError, ValueError, RecursionError) as error:
        raise roles.InvalidResult(f"it cannot be stored as JSON: {error}") from error


def _valid(prepared: PreparedDispatch, raw: object, blobs: Blobs) -> Result:
    dispatch = prepared.dispatch
    ids, topics = [item.id for item in dispatch.items], dispatch.briefing.topics.values()
    result = roles.validate(dispatch.role, raw, dispatch.topic, ids, topics)
    if roles.ROLES[dispatch.role].returns_plan and isinstance(result, MarkdownResult):
        from sdd.plans.parse import parse_plan

        if errors := parse_plan(result.markdown).errors:
            raise roles.InvalidResult(f"the plan fails `sdd check`: {'; '.join(map(str, errors))}")
    guess, plan = dispatch.briefing.guess, dispatch.briefing.brief
    if isinstance(result, PreflightResult) and guess is not None and plan:
        faults = list(islice(reading.faults(result, guess, blobs.get(plan.blob)), 5))
        if faults:
            raise roles.InvalidResult(f"reading: {'; '.join(faults)}")
    if isinstance(result, JudgeResult) and (rubric := dispatch.briefing.rubric):
        # A wrong number may stand for an essential item, which would then pass.
        size = len(rubric.checklist)
        if size and any(not 1 <= number <= size for number in result.checklist_failed):
            raise roles.InvalidResult(f"checklist_failed: the items are numbered 1 to {size}")
    return result
