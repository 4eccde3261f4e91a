"""Reads Claude Code's messages, and checks the limits before each model call."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import claude_agent_sdk as sdk

from sdd.backends.base import (
    ENDS_CONVERSATION,
    Activity,
    BackendFailure,
    Emit,
    FailureKind,
    Outcome,
    Said,
    Turn,
)
from sdd.backends.retention import is_about_retention, retention_error
from sdd.backends.server_errors import KINDS, ServerError, unusable_model
from sdd.domain.errors import UsageError
from sdd.domain.usage import Usage

_RESULT_TOOL = "StructuredOutput"
_TOKENS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}
_KINDS: dict[str | None, FailureKind] = {
    "rate_limit": "rate_limit",
    "overloaded": "transient",
    "server_error": "transient",
    "unknown": "transient",
    "billing_error": "fatal",
}
_FIRST_BACKOFF_SECONDS = 0.625  # at most, with its jitter; the second and last is twice that


class UsageCounter:
    """Reports each model call once. The totals in a result span resumes, so they are not used."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._call: str | None = None
        self._tokens: dict[str, int] | None = None

    def begin(self, call: str | None, usage: Mapping[str, Any] | None) -> None:
        self.report()
        self._call, self._tokens = call, {}
        self.update(usage)

    def see(self, call: str | None, usage: Mapping[str, Any] | None) -> None:
        """Begins a call whose reply was not streamed."""
        if call != self._call:
            self.begin(call, usage)

    def update(self, usage: Mapping[str, Any] | None) -> None:
        if usage and self._tokens is not None:
            self._tokens |= {ours: usage[name] for name, ours in _TOKENS.items() if usage.get(name)}
            if for_an_hour := (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"):
                self._tokens["hour_cache_write_tokens"] = for_an_hour

    def report(self) -> None:
        tokens, self._tokens = self._tokens, None
        if tokens:
            self._emit(Usage.model_validate(tokens))


class MessageReader:
    def __init__(self, model: str, emit: Emit) -> None:
        self._model, self._emit = model, emit
        self.meter = UsageCounter(emit)
        self._session: str | None = None
        self._tool_names: dict[str, str] = {}
        self._finished: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._answered = self._has_result = self._announced = self._may_renew = False
        self._error: str | None = None
        self._resets_at: float | None = None
        self._limit_error: BaseException | None = None

    def announce_call(self) -> None:
        self.meter.report()
        if not self._announced:
            self._emit(Turn())
        self._announced = True

    async def after_tools(
        self, batch: Mapping[str, Any], _: str | None, __: sdk.HookContext
    ) -> sdk.HookJSONOutput:
        """The hook that Claude Code awaits before it calls the model again."""
        for call in batch["tool_calls"]:  # hooks run concurrently with `read`, which may lag
            await self._finished[call["tool_use_id"]].wait()
        try:
            if not self._has_result:
                self.announce_call()
        except Exception as error:  # the SDK would swallow it
            self._limit_error = error
            return {"continue_": False}
        return {}

    def read(self, message: sdk.Message) -> Outcome | None:
        """Handles one message. Returns the outcome if it is the last one."""
        if self._limit_error:
            raise self._limit_error
        match message:
            case sdk.StreamEvent():
                self._stream(message.event)
            case sdk.AssistantMessage(error=None):
                self._assistant(message)
            case sdk.AssistantMessage():
                self._error = message.error
            case sdk.UserMessage(content=list(blocks)):
                self._tool_results(blocks)
            case sdk.RateLimitEvent(rate_limit_info=limit):
                self._resets_at = limit.resets_at if limit.status == "rejected" else None
            case sdk.SystemMessage():
                self._system(message.subtype, message.data)
            case sdk.ResultMessage():
                return self._outcome(message)
        return None

    def _stream(self, event: Mapping[str, Any]) -> None:
        match event["type"]:
            case "message_start":
                self.meter.begin(event["message"].get("id"), event["message"].get("usage"))
            case "content_block_start" if event["content_block"]["type"] == "thinking":
                self._emit(Activity("thinking"))
            case "message_delta":
                self.meter.update(event.get("usage"))
            case "message_stop":
                self.meter.report()

    def _assistant(self, message: sdk.AssistantMessage) -> None:
        self.meter.see(message.message_id, message.usage)
        self._answered, self._announced, self._error = True, False, None
        for block in message.content:
            match block:
                case sdk.TextBlock():
                    self._emit(Said("assistant", block.text))
                case sdk.ToolUseBlock(name=name, input=arguments):
                    self._tool_names[block.id] = name
                    self._emit(Activity(_activity(name, arguments)))
                    self._emit(
                        Said("tool_call", f"{name} {json.dumps(arguments, ensure_ascii=False)}")
                    )

    def _tool_results(self, blocks: list[sdk.ContentBlock]) -> None:
        for block in blocks:
            if isinstance(block, sdk.ToolResultBlock):
                tool = self._tool_names.get(block.tool_use_id)
                self._has_result |= tool == _RESULT_TOOL and not block.is_error
                self._emit(Said("tool_result", _text(block.content)))
                self._finished[block.tool_use_id].set()

    def _system(self, subtype: str, data: Mapping[str, Any]) -> None:
        if subtype == "init":
            self._session = data["session_id"]
            self._may_renew = data.get("apiKeySource") != "ANTHROPIC_API_KEY"
        elif data.get("status") == "requesting":  # for the calls that no tool call precedes
            self._has_result = False
            self.announce_call()
        elif subtype == "api_retry":
            error, status = data.get("error"), data.get("error_status")
            # Claude Code renews an expired token by retrying, so one retry is allowed.
            renewing = self._may_renew and data["attempt"] == 1
            # After its own short delays, it ends with the text that tells a spend cap.
            delay = data["retry_delay_ms"] / 1000
            is_told_to_wait = status == 429 and delay > _FIRST_BACKOFF_SECONDS * data["attempt"]
            if is_told_to_wait or (error == "authentication_failed" and not renewing):
                raise self._failure(error, f"HTTP {status}", delay)
            self._emit(Activity("reconnecting"))

    def _outcome(self, result: sdk.ResultMessage) -> Outcome:
        if result.stop_reason == "refusal":
            raise BackendFailure("refused", "the model refused to go on")
        if result.is_error and result.subtype != "error_max_structured_output_retries":
            cause = result.result or "; ".join(result.errors or [result.subtype])
            if self._error == "unknown" and result.api_error_status in (400, 413, 422):
                raise self._failure("invalid_request", cause)  # waiting would not fix it
            raise self._failure(self._error, cause)
        return Outcome(result.structured_output, result.session_id)

    def _failure(self, error: str | None, cause: str, wait: float | None = None) -> Exception:
        if is_about_retention(cause):
            return retention_error("claude", self._model, cause)
        if error == "authentication_failed" and "API Error: 403" in cause:
            return UsageError(
                f"Claude Code's login was refused for {self._model} ({cause}). Check that the "
                "account is granted this model and that your region is served, or choose another "
                "--model."
            )
        if error == "authentication_failed" or "apiKeyHelper script is failing" in cause:
            return UsageError(
                f"Claude Code is not logged in, or its login was refused ({cause}). "
                "Run `claude auth login`, or set ANTHROPIC_API_KEY."
            )
        if error == "model_not_found":
            return unusable_model("Claude Code", self._model, cause)
        kind = _KINDS.get(error, "spoiled")
        if kind == "rate_limit" and self._resets_at:
            wait = max(self._resets_at - time.time(), 0)
        elif (said := ServerError(cause)).cause in ("credit", "filter"):
            kind = KINDS[said.cause]
        resume = self._session if self._answered and kind not in ENDS_CONVERSATION else None
        return BackendFailure(kind, f"Claude Code: {cause}", retry_after_s=wait, resume=resume)


def _activity(tool: str, arguments: Mapping[str, Any]) -> str:
    if tool == _RESULT_TOOL:
        return "reporting"
    target = arguments.get("file_path") or arguments.get("pattern") or ""
    return str(arguments.get("command") or f"{tool.lower()} {target}")


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text", f"[{part.get('type')}]") for part in content)
    return content or ""
