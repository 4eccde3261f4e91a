"""Facts about the commits that `sdd finish` made of a run, and where it pushed them."""

from sdd.domain.facts.base import Fact
from sdd.domain.frozen import Commit, Frozen
from sdd.domain.text import count


class SquashedCommit(Frozen):
    commit: Commit
    original: Commit
    """The commit of the run branch whose files it has."""
    onto: tuple[Commit, ...]
    """The commits from outside the run that it sits on. Their changes are in its files too."""


class Squashed(Fact):
    """New commits stand for the run branch, which stays as it is."""

    commits: tuple[SquashedCommit, ...]
    """Oldest first."""
    earlier: dict[Commit, Commit] = {}  # noqa: RUF012
    """For a commit that the run builds on, the earlier squash that stands for it."""
    into: str = ""
    """The branch that it was merged with, if any."""
    passed: tuple[str, ...] = ()
    """The checks that passed on that merge."""

    @property
    def head(self) -> Commit:
        return self.commits[-1].commit

    @property
    def original(self) -> Commit:
        return self.commits[-1].original

    def lines(self) -> list[str]:
        size = count(len(self.commits), "commit")
        return [f"Finish: {self.original[:7]} squashed into {size}, ending at {self.head[:7]}"]


class Ticked(Fact):
    """`head` ticks the boxes of `tasks` in the plan at `path`."""

    head: Commit
    parent: Commit
    original: Commit
    """The commit of the run branch that `head` stands for."""
    path: str

    def lines(self) -> list[str]:
        return [f"Finish: {count(len(self.tasks), 'task')} ticked in {self.path} ({self.head[:7]})"]


class Published(Fact):
    remote: str
    head: Commit
    """What was pushed."""
    url: str
    """The pull request's. Empty if the user has to open it."""
    title: str = ""
    """The last one that the user gave."""
