"""A backend object that a program passed to the Python API."""

from sdd.backends.base import Backend, BackendFailure, Emit, Event, Options, Outcome, Request
from sdd.domain.errors import SddError, UsageError
from sdd.domain.usage import Usage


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
            outcome = await self._backend.run(request, track_usage)
        except (BackendFailure, SddError):
            raise
        except Exception as error:
            raise BackendFailure("spoiled", f"the backend object raised {error!r}") from error
        if not isinstance(outcome, Outcome):
            raise UsageError(f"a backend's `run` must return an sdd.Outcome, not {outcome!r:.200}")
        if not has_usage:
            emit(Usage())  # records the cost as unknown, not as zero
        return outcome


def create(options: Options) -> Backend:
    assert options.backend_object, "only an object gives a run this backend"
    return ObjectBackend(options.backend_object)


def find_login(options: Options) -> str:
    return "whatever the backend object uses"
