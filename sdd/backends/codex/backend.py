"""Runs one dispatch as one turn, on an app server of its own."""

import asyncio
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from codex_cli_bin import bundled_codex_path  # type: ignore[import-untyped]
from openai_codex.client import CodexClient, CodexConfig
from openai_codex.errors import CodexError, JsonRpcError
from openai_codex.generated import v2_all as codex
from openai_codex.models import JsonObject

from sdd.backends.base import BackendFailure, Emit, Options, Outcome, Request
from sdd.backends.codex import settings
from sdd.backends.codex.hooks import CodexHooks
from sdd.backends.codex.masking import masking
from sdd.backends.codex.schema import strict
from sdd.backends.codex.turn import TurnContext, TurnReader
from sdd.backends.effort import at_least_low
from sdd.backends.runtime.launch import Launch, launching
from sdd.domain.errors import UsageError
from sdd.system.environment import agent_environment

T = TypeVar("T")


class CodexBackend:
    has_checked_models = is_on_cloud = False

    def __init__(self, options: Options) -> None:
        self._options = options

    async def run(self, request: Request, emit: Emit) -> Outcome:
        env = agent_environment(keep=(*settings.LOGIN_VARIABLES, *self._options.pass_env))
        async with (
            launching(self._options.state, env | request.env) as launch,
            masking() as mask_command,
        ):
            return await _Dispatch(request, self._options, launch, mask_command).run(emit)


class _Dispatch:
    def __init__(
        self, request: Request, options: Options, launch: Launch, mask_command: str
    ) -> None:
        self._request, self._options, self._launch = request, options, launch
        self._api_key = os.environ.get("CODEX_API_KEY")
        self._hooks = CodexHooks(launch, request, mask_command)
        self._policy = settings.sandbox_policy(request, options, launch.scratch)
        self._client = CodexClient(self._config(), approval_handler=_decline)
        # The client blocks, so parallel tasks would use up the event loop's shared threads.
        self._worker = ThreadPoolExecutor(1)

    def _config(self) -> CodexConfig:
        overrides = settings.process_settings(self._request, self._options)
        overrides += self._hooks.settings
        if self._api_key:
            overrides.append('cli_auth_credentials_store="ephemeral"')
        return CodexConfig(
            codex_bin=str(self._launch.program(bundled_codex_path())),
            config_overrides=tuple(overrides),
            cwd=str(self._request.checkout),
            env=self._launch.env,
        )

    async def run(self, emit: Emit) -> Outcome:
        try:
            try:
                return await self._converse(emit)
            finally:
                await self._launch.end()
                self._client.close()
                self._worker.shutdown(wait=False)
        except (CodexError, BrokenPipeError) as error:
            raise BackendFailure("spoiled", f"Codex failed: {error}") from error
        except BackendFailure as failure:
            if failure.kind == "rate_limit":
                failure.retry_after_s = _seconds_to_reset(self._client)
            raise

    async def _converse(self, emit: Emit) -> Outcome:
        self._client.start()
        context = await self._blocking(self._open_thread)
        turn = await self._blocking(lambda: self._start_turn(context.thread))
        reader = TurnReader(context, self._request.model, emit, self._hooks.allow_model_call)
        while True:
            event = await self._blocking(lambda: self._client.next_turn_notification(turn))
            if outcome := reader.read(event.payload):
                return outcome

    async def _blocking(self, call: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._worker.submit(call))

    def _open_thread(self) -> TurnContext:
        client, request, cwd = self._client, self._request, str(self._request.checkout)
        try:
            client.initialize()
            read = client.request("config/read", {"cwd": cwd}, response_model=settings.ConfigRead)
        except CodexError as error:
            raise UsageError(f"Codex could not start. Check its config.toml: {error}") from error
        self._check_login(read.config)
        self._check_sandbox()
        hooks = client.request(
            "hooks/list", {"cwds": [cwd]}, response_model=codex.HooksListResponse
        )
        trust = self._hooks.trust(hooks, user_hooks=self._options.user_plugins)
        params = settings.thread_params(
            request, self._options, read.config, trust, self._launch.scratch
        )
        if not request.resume:
            return TurnContext(client.thread_start(params).thread.id)
        context = TurnContext.parse(request.resume)
        client.thread_resume(context.thread, params | {"excludeTurns": True})
        return context

    def _check_login(self, user: settings.UserConfig) -> None:
        if user.key_variable and not self._launch.env.get(user.key_variable):
            raise UsageError(
                f"Codex is not logged in: its provider {user.model_provider} takes a key from "
                f"{user.key_variable}, which is not set."
            )
        if self._api_key:
            self._client.account_login_start({"type": "apiKey", "apiKey": self._api_key})
        login = self._client.account_read()
        if login.requires_openai_auth and not login.account:
            raise UsageError(
                "Codex is not logged in. Run `codex login`, or set CODEX_API_KEY. "
                f"sdd's copy of the program is {bundled_codex_path()}"
            )

    def _check_sandbox(self) -> None:
        """Fails early if the sandbox cannot run commands, before any model call is paid for."""
        if not settings.is_sandboxed(self._options):
            return
        probe: JsonObject = {"command": ["/bin/sh", "-c", ":"], "sandboxPolicy": self._policy}
        try:
            ran = self._client.request(
                "command/exec", probe, response_model=codex.CommandExecResponse
            )
            code, cause = ran.exit_code, ran.stderr
        except JsonRpcError as error:
            code, cause = 1, error.message
        if code:
            raise UsageError(
                f"Codex's sandbox does not work here ({cause.strip()}). "
                'In a container that is itself the boundary, set sandbox = "off".'
            )

    def _start_turn(self, thread: str) -> str:
        params: JsonObject = {
            "sandboxPolicy": self._policy,
            "outputSchema": strict(self._request.schema),
            "effort": at_least_low(self._request.effort),
        }
        # Codex never answers a request that holds a lone surrogate.
        prompt = self._request.prompt.encode(errors="replace").decode()
        return self._client.turn_start(thread, prompt, params).turn.id


def _decline(method: str, params: JsonObject | None) -> JsonObject:
    """Declines approval requests. Codex should send none, but the SDK's default approves them."""
    return {"decision": "decline", "action": "decline"}


def _seconds_to_reset(closed: CodexClient) -> float | None:
    """Seconds until the exhausted rate limits reset, from the client's last notification."""
    resets: list[int] = []
    with suppress(CodexError, ValueError):  # the queue ends with the error that ended its reader
        while True:
            event = closed.next_notification().payload
            if isinstance(event, codex.AccountRateLimitsUpdatedNotification):
                windows = filter(None, (event.rate_limits.primary, event.rate_limits.secondary))
                resets = [w.resets_at for w in windows if w.resets_at and w.used_percent >= 100]
    return max(max(resets) - time.time(), 0) if resets else None
