"""What an error from the API means for the run."""

import math
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import anthropic
import httpx2

from sdd.backends.anthropic.clients import Client, credentials_advice, region_advice
from sdd.backends.base import BackendFailure
from sdd.backends.retention import is_about_retention, retention_error
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.system.environment import redact

# An error in mid-stream comes with status 200, and only its type tells what it is.
_STATUS_OF: dict[str | None, int] = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "rate_limit_error": 429,
    "throttlingException": 429,
}
# These share status 400 and have no error code.
_CONTEXT_FULL = re.compile(r"(prompt|input) is too long|context (size|length|window|limit)", re.I)
_BAD_HISTORY = re.compile(r"messages\.\d+\b(?!.*cache_control)")
_UNKNOWN_MODEL = re.compile(
    r"(invalid|unknown) model|model identifier|model ID|model not found|not servable", re.I
)


def complaint(error: Exception) -> str:
    message = getattr(error, "api_message", None) or str(error) or type(error).__name__
    return one_line(redact(str(message)), 400).rstrip(".")


def is_about_parameters(error: Exception) -> bool:
    if not isinstance(error, anthropic.APIStatusError) or error.status_code not in (400, 422):
        return False
    message = complaint(error)
    if _CONTEXT_FULL.search(message):
        return "max_tokens" in message  # a small context may still hold a shorter reply
    is_about_more = _BAD_HISTORY.search(message) or _UNKNOWN_MODEL.search(message)
    return not (error.error_code or is_about_more or is_about_retention(message))


def translated(error: Exception, client: Client, model: str) -> BackendFailure | UsageError:
    message = complaint(error)
    server = client.base_url.netloc.decode()
    if isinstance(error, anthropic.APIConnectionError | httpx2.HTTPError):
        cause = complaint(error.__cause__) if isinstance(error.__cause__, Exception) else message
        return BackendFailure("transient", f"the connection to {server} failed: {cause}")
    if not isinstance(error, anthropic.APIStatusError):
        return UsageError(f"no usable credentials ({message}). {credentials_advice(client)}")
    status = _STATUS_OF.get(error.type, 500) if error.status_code == 200 else error.status_code
    if status in (400, 403) and is_about_retention(message):
        return retention_error("anthropic", model, message)
    if status == 403:
        return UsageError(
            f"{server} refused the credentials for {model} ({message}). They may be valid: check "
            "that the account is granted this model and that your region is served, or choose "
            f"another --model{region_advice(client)}"
        )
    if status == 401:
        return UsageError(
            f"{server} refused the credentials ({message}). {credentials_advice(client)}"
        )
    if status == 404 or (status == 400 and _UNKNOWN_MODEL.search(message)):
        return UsageError(
            f"{server} does not serve the model {model} ({message}). Name one that it has, with "
            "--model or in the config, and check the base URL if you set one"
            + region_advice(client)
        )
    return _failure(error, status, f"{server} answered {status}: {message}")


def _failure(error: anthropic.APIStatusError, status: int, message: str) -> BackendFailure:
    wait = _retry_after(error.response.headers)
    if status == 429 and not (error.error_code or "").endswith("spend_limit_reached"):
        return BackendFailure("rate_limit", message, retry_after_s=wait)
    if status >= 500 or status in (408, 409, 499):
        return BackendFailure("transient", message, retry_after_s=wait)
    is_spoiled = (
        status == 413
        or (error.error_code or "").startswith(("compaction_", "image_", "media_", "document_"))
        or _CONTEXT_FULL.search(message)
        or _BAD_HISTORY.search(message)
    )
    return BackendFailure("spoiled" if is_spoiled else "fatal", message)


def _retry_after(headers: httpx2.Headers) -> float | None:
    """The header holds seconds or a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, seconds) if math.isfinite(seconds := float(value)) else None
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
