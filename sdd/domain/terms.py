"""The user's choices that steer a flow."""

from sdd.domain.model import Frozen
from sdd.domain.tiers import Ladder


class Terms(Frozen):
    ladder: Ladder = Ladder()
    jobs: int = 1
    checks: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    prove_tests: bool = True
