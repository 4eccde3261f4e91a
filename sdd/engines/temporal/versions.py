"""A client and its workers exchange records and steps, so they must be the same version of sdd."""

from collections.abc import Sequence
from importlib.metadata import version

from sdd.domain.errors import UsageError
from sdd.store.journal import FORMAT

_MARK = " with sdd "


def own_version() -> str:
    return f"{version('smartpowers-sdd')} (journal format {FORMAT})"


def worker_identity(name: str) -> str:
    return f"{name}{_MARK}{own_version()}"


def require_matching_worker(identities: Sequence[str]) -> None:
    """One is enough, since a worker stays listed for a few minutes after its upgrade."""
    versions = {identity.partition(_MARK)[2] or "of an earlier release" for identity in identities}
    if own_version() not in versions:
        raise _mismatch(own_version(), " or ".join(sorted(versions)))


def require_matching_client(client: str) -> None:
    if client and client != own_version():
        raise _mismatch(client, own_version())


def _mismatch(client: str, worker: str) -> UsageError:
    return UsageError(
        f"the client runs sdd {client}, but the worker runs sdd {worker}. "
        "Install the same version on both, restart the worker, and run this again"
    )
