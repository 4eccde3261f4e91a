"""Reads pydantic-ai's errors."""

from pydantic_ai import exceptions as errors

from sdd.backends.server_errors import Cause, ServerError

_CAUSES: dict[type[errors.ModelAPIError], Cause] = {
    errors.ModelAuthenticationError: "key",
    errors.ModelQuotaExceededError: "credit",
    errors.ModelContextWindowExceededError: "context",
}


def translated(error: errors.ModelAPIError) -> ServerError:
    if isinstance(error, errors.ModelConnectionError):
        return ServerError(f"the connection failed: {error.message}", hint="outage")
    status = error.status_code if isinstance(error, errors.ModelHTTPError) else 0
    is_outage = not status and not isinstance(error, errors.ModelRequestRejectedError)
    causes = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
    return ServerError(
        error.body or error.message,
        status,
        code=error.provider_error_code,
        retry_after_s=error.retry_after,
        hint=next(causes, "outage" if is_outage else None),
    )
