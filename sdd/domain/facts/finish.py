"""Facts about what `sdd finish` made of a run."""

from sdd.domain.facts.base import Fact
from sdd.domain.frozen import Commit


class Rewritten(Fact, tag="Rewritten"):
    """Commits that sdd made in place of the run's own, by squashing them or ticking the plan."""

    head: Commit
    """The last of the new commits."""
    original: Commit
    """The commit of the run branch that `head` stands for."""


class Published(Fact, tag="Published"):
    remote: str
    head: Commit
    """What was pushed."""
    url: str = ""
    """The pull request's; empty until there is one."""
