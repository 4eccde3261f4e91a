"""`sdd trust`: accepts the repository's config as it is now."""

from dataclasses import dataclass
from typing import Any

from sdd.app.caller import Caller
from sdd.config.loading import trust_request


@dataclass(frozen=True)
class TrustResult:
    config: str
    trusted: dict[str, Any]
    """The keys that need trust, with their values."""


def trust(caller: Caller) -> TrustResult:
    request = trust_request(caller.repository.root)
    request.grant()
    return TrustResult(request.source, dict(request.settings))
