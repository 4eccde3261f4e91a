"""The user's settings that affect a flow."""

from sdd.domain.frozen import Frozen
from sdd.domain.tiers import TierLimits


class RunOptions(Frozen):
    limits: TierLimits = TierLimits()
    jobs: int = 1
    lean: bool = False
    final_reviewer_count: int = 1
    checks: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    has_services: bool = False
    prove_tests: bool = True
    require_green: bool = True
    users_pass: tuple[str, ...] = ()
    """Checks that passed for the user, who may be on another machine than the steps."""
    only: tuple[str, ...] = ()
    until: str | None = None
    step: bool = False
    checkpoints: bool = True
