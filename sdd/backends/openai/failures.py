"""What an error from a server means for the run."""

import re

from pydantic_ai import exceptions as errors

from sdd.backends.base import BackendFailure
from sdd.backends.openai.endpoints import Endpoint
from sdd.backends.server_errors import has_no_quota, is_above_the_rate, server_words
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.system.environment import redact

# llama.cpp, vLLM and Ollama give these no error code that the library knows.
_CONTEXT_FULL = re.compile(r"(prompt|input) is too long|context[ _](size|length|window)", re.I)
_UNKNOWN_MODEL = re.compile(
    r"(invalid|unknown|not a valid) model|model\b.* (not found|does not exist)", re.I
)
_NO_TOOLS = re.compile(r"not support tool|support tool use|--jinja|enable-auto-tool-choice", re.I)


def complaint(error: errors.ModelAPIError) -> str:
    """The server's own words."""
    words = server_words(error.body or error.message)
    if words.lstrip().lower().startswith(("<!doctype html", "<html")):
        return "it sent a web page"
    return one_line(redact(words), 400).rstrip(".")


def status_of(error: errors.ModelAPIError) -> int | None:
    return error.status_code if isinstance(error, errors.ModelHTTPError) else None


def is_context_full(error: errors.ModelAPIError) -> bool:
    if isinstance(error, errors.ModelContextWindowExceededError) or status_of(error) == 413:
        return True
    return status_of(error) in (400, 422, 500) and bool(_CONTEXT_FULL.search(complaint(error)))


def is_malformed_call(error: errors.ModelAPIError) -> bool:
    """Groq checks the model's tool calls itself, and sends an error in place of the reply."""
    return error.provider_error_code == "tool_use_failed"


def translated(error: errors.ModelAPIError, endpoint: Endpoint) -> BackendFailure | UsageError:
    message, status = complaint(error), status_of(error)
    server, model = endpoint.server, error.model_name
    if _NO_TOOLS.search(message):
        return UsageError(
            f"{server} cannot call tools with {model} ({message}). sdd needs a model that can, "
            "and a server with tool calling turned on"
        )
    is_unknown = error.provider_error_code == "model_not_found"  # with 403, if it is not granted
    if is_unknown or status == 404 or (status == 400 and _UNKNOWN_MODEL.search(message)):
        return UsageError(
            f"{server} does not serve the model {model} ({message}). Name one that it has, with "
            "--model or for each tier under [models.openai], and check the base URL if you set one"
            + ": it usually ends in /v1"
            * (endpoint.api == "chat")
        )
    if isinstance(error, errors.ModelAuthenticationError):
        return UsageError(
            f"{server} refused the credentials ({message}). Set {endpoint.key_variable} to a valid "
            f"key that may use {model}"
        )
    if isinstance(error, errors.ModelConnectionError):
        return BackendFailure("transient", f"the connection to {server} failed: {message}")
    said = f"{server} answered {status}: {message}" if status else f"{server}: {message}"
    if is_above_the_rate(message) or (status == 429 and has_no_quota(message)):
        return BackendFailure("fatal", said)
    if is_context_full(error):
        return BackendFailure("spoiled", f"the context of {model} is too small ({said})")
    if isinstance(error, errors.ModelQuotaExceededError):
        return BackendFailure("fatal", said)
    if status == 429:
        return BackendFailure("rate_limit", said, retry_after_s=error.retry_after)
    if isinstance(error, errors.UnexpectedModelBehavior):
        return unreadable(error.message, endpoint)
    if status is None and not isinstance(error, errors.ModelRequestRejectedError):
        return BackendFailure("transient", said)
    if status and (status >= 500 or status in (408, 409, 499)) and status != 501:
        return BackendFailure("transient", said, retry_after_s=error.retry_after)
    return BackendFailure("fatal", said)


def unreadable(cause: str, endpoint: Endpoint) -> BackendFailure:
    """Not waited out, because a web page at a mistyped URL looks the same."""
    said = f"{endpoint.server} sent no usable reply ({one_line(redact(cause), 200)})"
    return BackendFailure("spoiled", f"{said}; check the base URL")
