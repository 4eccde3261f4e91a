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
    versions = {identity.partition(_MARK)[2] or "of an unknown version" for identity in identities}
    if own_version() not in versions:
        raise _mismatch(own_version(), " or ".join(sorted(versions)))


def require_matching_client(client: str) -> None:
    if client != own_version():
        raise _mismatch(client, own_version())


def require_matching_workflow(started_by: str) -> None:
    """A changed flow cannot replay another version's history, so the run has to start a new one."""
    if started_by != own_version():
        raise UsageError(
            "another version of sdd started this run, and it is still live on Temporal. Stop it "
            "with `sdd run PLAN --cancel`, which keeps its work, and then run it again"
        )


def _mismatch(client: str, worker: str) -> UsageError:
    return UsageError(
        f"the client runs sdd {client}, but the worker runs sdd {worker}. "
        "Install the same version on both, restart the worker, and run this again"
    )
