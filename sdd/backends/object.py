"""A backend object that a program passed to the Python API."""

import asyncio

from sdd.backends.base import Backend, BackendFailure, Emit, Event, Options, Outcome, Request
from sdd.domain.errors import SddError, UsageError
from sdd.domain.usage import Usage
from sdd.system.servers import ending_newcomers_in


class ObjectBackend:
    """Treats the object as the `command` backend treats a program: a crash is tried again."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    async def run(self, request: Request, emit: Emit) -> Outcome:
        has_usage = False

        def track_usage(event: Event) -> None:
            nonlocal has_usage
            has_usage |= isinstance(event, Usage)
            emit(event)

        try:
            with ending_newcomers_in(request.checkout):
                outcome = await self._backend.run(request, track_usage)
        except BackendFailure as failure:
            _require_optional("resume", failure.resume, str)
            _require_optional("retry_after_s", failure.retry_after_s, float, int)
            raise
        except SddError:
            raise
        except (Exception, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise  # sdd asked for it
            raise BackendFailure("spoiled", f"the backend object raised {error!r}") from error
        if not isinstance(outcome, Outcome):
            raise UsageError(f"a backend's `run` must return an sdd.Outcome, not {outcome!r:.200}")
        if not has_usage:
            emit(Usage())  # records the cost as unknown, not as zero
        _require_optional("resume", outcome.resume, str)
        return outcome


def _require_optional(name: str, value: object, *types: type) -> None:
    if value is not None and not isinstance(value, types):
        wanted = f"a {types[0].__name__} or None"
        raise BackendFailure("spoiled", f"its `{name}` must be {wanted}, not {value!r:.200}")


def create(options: Options) -> Backend:
    assert options.backend_object, "only an object gives a run this backend"
    return ObjectBackend(options.backend_object)


def find_login(options: Options) -> str:
    return "whatever the backend object uses"
