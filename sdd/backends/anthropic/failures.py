"""Reads the SDK's errors."""

import math
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import anthropic
import httpx2

from sdd.backends.direct.model import Server
from sdd.backends.retention import is_about_retention, retention_error
from sdd.backends.server_errors import ServerError
from sdd.domain.errors import UsageError

# An error in mid-stream comes with status 200, and only its type tells what it is.
_STATUS_OF: dict[str | None, int] = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "rate_limit_error": 429,
    "throttlingException": 429,
}
_BAD_HISTORY = re.compile(r"messages\.\d+\b(?!.*cache_control)")
_BAD_HISTORY_CODES = ("compaction_", "image_", "media_", "document_")


def translated(error: Exception, server: Server, model: str) -> ServerError | UsageError:
    if isinstance(error, anthropic.APIConnectionError | httpx2.HTTPError):
        cause = error.__cause__ or error
        words = str(cause) or type(cause).__name__
        return ServerError(f"the connection failed: {words}", hint="outage")
    if not isinstance(error, anthropic.APIStatusError):
        return UsageError(f"no usable credentials ({ServerError(str(error))}). {server.key_advice}")
    words, code = error.api_message or str(error), error.error_code or ""
    is_about_history = code.startswith(_BAD_HISTORY_CODES) or _BAD_HISTORY.search(words)
    refusal = ServerError(
        words,
        _STATUS_OF.get(error.type, 500) if error.status_code == 200 else error.status_code,
        code=code,
        retry_after_s=_retry_after(error.response.headers),
        hint="history" if is_about_history else None,
    )
    if refusal.status in (400, 403) and is_about_retention(words):
        return retention_error("anthropic", model, str(refusal))
    if refusal.status == 400 and "anthropic-workspace-id" in words:
        return UsageError(
            f"{server.name} wants the key's workspace ({refusal}). Set ANTHROPIC_WORKSPACE_ID to "
            "its id, which starts with wrkspc_"
        )
    return refusal


def _retry_after(headers: httpx2.Headers) -> float | None:
    """The header holds seconds or a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        seconds = float(value)
        return max(0.0, seconds) if math.isfinite(seconds) else None
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
