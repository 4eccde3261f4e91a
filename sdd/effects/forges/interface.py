"""What sdd needs of a forge. GitLab's merge requests count as pull requests."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

LOG_BYTES = 400_000


@dataclass(frozen=True)
class Comment:
    id: int | str
    author: str | None
    """None if the account has been deleted."""
    text: str


@dataclass(frozen=True)
class Thread:
    first: Comment
    replies: Sequence[Comment]
    """The last ones, or all."""
    size: int
    path: str
    line: int | None


@dataclass(frozen=True)
class FailedCheck:
    name: str
    service: str
    commit: str
    summary: str = ""
    log: str = ""
    """Up to the failure, without the runner's timestamps and clean-up."""


class PullRequest(Protocol):
    @property
    def url(self) -> str: ...

    def description(self) -> str: ...

    def update(self, description: str, title: str | None, base: str | None) -> None: ...

    def open_threads(self) -> Iterable[Thread]: ...

    def requests_for_changes(self) -> Iterable[Comment]: ...

    def failed_checks(self, warn: Callable[[str], None]) -> Iterable[FailedCheck]:
        """Warns of those that the token may not read."""


class Forge(Protocol):
    """The host of one remote. Its methods raise ForgeFailed."""

    def at(self, url: str) -> PullRequest | None:
        """The pull request at `url`, open or not."""

    def open_urls(self, branch: str, last_url: str) -> list[str]:
        """Those of the open pull requests from `branch`. `last_url` is the run's last, if any."""

    def create(self, branch: str, base: str | None, title: str, body: str, draft: bool) -> str:
        """Returns the new pull request's URL."""


def open_request(forge: Forge, branch: str, last_url: str) -> PullRequest | None:
    urls = forge.open_urls(branch, last_url)
    return forge.at(last_url if last_url in urls else urls[0]) if urls else None
