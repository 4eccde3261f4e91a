"""Reads the notifications of one Codex turn, which spans many model calls."""

import re
from collections.abc import Callable
from typing import NamedTuple

from openai_codex.generated import v2_all as codex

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
from sdd.backends.prices import split_usage
from sdd.backends.server_errors import ServerError, unusable_model
from sdd.domain.errors import UsageError
from sdd.domain.text import parse_json

_Code = codex.CodexErrorInfoValue
_KINDS: dict[codex.CodexErrorInfoValue | int | None, FailureKind] = {
    429: "rate_limit",
    _Code.usage_limit_exceeded: "rate_limit",
    _Code.rate_limit_exceeded: "rate_limit",
    _Code.server_overloaded: "transient",
    _Code.flex_unavailable: "transient",
    _Code.policy_capacity_unavailable: "transient",
    _Code.internal_server_error: "transient",
    _Code.context_window_exceeded: "spoiled",
    _Code.cyber_policy: "refused",
    _Code.misalignment_policy_violation: "refused",
}
# `insufficient_quota` and `usage_not_included` come with the code of a limit that resets.
_NO_RESET = re.compile(r"Quota exceeded|To use Codex with your ChatGPT plan")


class TurnContext(NamedTuple):
    """A thread, and how many of its tokens have been reported. As text, it is a resume token."""

    thread: str
    counted: str = ""

    @classmethod
    def parse(cls, token: str) -> "TurnContext":
        return cls(*token.split("/", 1))

    def __str__(self) -> str:
        return "/".join(self)


class TurnReader:
    def __init__(
        self, context: TurnContext, model: str, emit: Emit, allow_call: Callable[[], None]
    ) -> None:
        self._context, self._model = context, model
        self._emit, self._allow_call = emit, allow_call
        self._last_message = ""
        self._answered = self._announced = self._retrying = False

    def read(self, event: object) -> Outcome | None:
        """Handles one notification. Returns the outcome when the turn is over."""
        match event:
            case codex.HookStartedNotification(run=run) if _is_gate(run):
                if not self._announced:  # a retry passes the gate again
                    self._emit(Turn())
                self._announced = True
                self._allow_call()
            case codex.HookCompletedNotification(run=run):
                for entry in run.entries:
                    self._emit(Said("runtime", entry.text))
            case codex.ItemStartedNotification(item=item):
                self._started(item.root)
            case codex.ItemCompletedNotification(item=item):
                self._announced = False  # not every provider reports usage
                self._completed(item.root)
            case codex.ThreadTokenUsageUpdatedNotification(token_usage=usage):
                self._count(usage)
            case codex.ErrorNotification(error=error, will_retry=True):
                # Other retries are left to Codex: they are how it falls back from WebSockets.
                if _code(error) in (401, 429):
                    raise self._failure(error)
                self._retrying = True
                self._emit(Activity("reconnecting"))
            case codex.TurnCompletedNotification(turn=turn):
                return self._outcome(turn)
        return None

    def _started(self, item: object) -> None:
        match item:
            case codex.CommandExecutionThreadItem():
                self._emit(Activity(item.command.partition(" -c ")[2] or item.command))
                self._emit(Said("tool_call", item.command))
            case codex.FileChangeThreadItem():
                for change in item.changes:
                    self._emit(Activity(f"edit {change.path}"))
                    self._emit(Said("tool_call", f"edit {change.path}\n{change.diff}"))
            case codex.ReasoningThreadItem():
                self._emit(Activity("thinking"))

    def _completed(self, item: object) -> None:
        match item:
            case codex.CommandExecutionThreadItem():
                output = item.aggregated_output or ""
                self._emit(Said("tool_result", f"{output}[exit {item.exit_code}]"))
            case codex.AgentMessageThreadItem():
                self._last_message = item.text
                self._emit(Said("assistant", item.text))

    def _count(self, usage: codex.ThreadTokenUsage) -> None:
        # When a call fails, Codex repeats its last report, even one from before a resume.
        total = str(usage.total.total_tokens)
        if total == self._context.counted:
            return
        self._context = TurnContext(self._context.thread, total)
        self._answered, self._announced, self._retrying = True, False, False
        call = usage.last
        read, written = call.cached_input_tokens, call.cache_write_input_tokens or 0
        self._emit(split_usage(call.input_tokens, call.output_tokens, read, written))

    def _outcome(self, turn: codex.Turn) -> Outcome:
        if turn.error:
            raise self._failure(turn.error)
        if turn.status != codex.TurnStatus.completed:
            raise BackendFailure("spoiled", f"Codex's turn ended as {turn.status.value}")
        try:
            return Outcome(parse_json(self._last_message), str(self._context))
        except ValueError:
            return Outcome(None, str(self._context))

    def _failure(self, error: codex.TurnError) -> Exception:
        code, message = _code(error), error.additional_details or error.message
        if code in (401, 403, _Code.unauthorized):
            return UsageError(
                f"Codex's login was refused ({message}). Run `codex login`, or correct "
                "CODEX_API_KEY or the key that your provider's `env_key` names."
            )
        # For a ChatGPT account, the refusal of a model comes with no code.
        if (
            code in (404, _Code.model_not_found)
            or f"'{self._model}' model is not supported" in message
        ):
            return unusable_model("Codex", self._model, message)
        refused = isinstance(code, int) and 400 <= code < 500 and code not in (408, 409, 499)
        dropped = not refused and (self._retrying or not isinstance(code, _Code))
        kind = _KINDS.get(code, "transient" if dropped else "fatal")
        if code == _Code.usage_limit_exceeded and _NO_RESET.search(message):
            kind = "fatal"
        if ServerError(message).cause == "filter":
            kind = "refused"
        resume = str(self._context) if self._answered and kind not in ENDS_CONVERSATION else None
        return BackendFailure(kind, f"Codex: {message}", resume=resume)


def _is_gate(run: codex.HookRunSummary) -> bool:
    return (
        run.event_name == codex.HookEventName.pre_model_request
        and run.source == codex.HookSource.session_flags
    )


def _code(error: codex.TurnError) -> codex.CodexErrorInfoValue | int | None:
    """Codex's name for the error, or the HTTP status of a connection that failed."""
    match error.codex_error_info and error.codex_error_info.root:
        case _Code() as code:
            return code
        case (
            codex.HttpConnectionFailedCodexErrorInfo(http_connection_failed=http)
            | codex.ResponseStreamConnectionFailedCodexErrorInfo(
                response_stream_connection_failed=http
            )
            | codex.ResponseStreamDisconnectedCodexErrorInfo(response_stream_disconnected=http)
            | codex.ResponseTooManyFailedAttemptsCodexErrorInfo(
                response_too_many_failed_attempts=http
            )
        ):
            return http.http_status_code
    return None
