"""Whoever started a command: a person at a terminal, or a program that uses the Python API."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeAlias, TypeVar

from sdd.git.repository import Repository

if TYPE_CHECKING:
    from sdd.config.settings import Config
    from sdd.effects.reporting import Progress
    from sdd.store.run import LockedRun
    from sdd.views.draft import DraftSummary

T = TypeVar("T")
Warn: TypeAlias = Callable[[str], None]
PlanReply: TypeAlias = Literal["agreed", "approved", "revise", "declined", "none"]
"""A person has `agreed` with the planner's answers too. A script has only `approved`."""


class PlanInQuestion(Protocol):
    """A plan that agents wrote, and that waits for the user's word."""

    @property
    def output(self) -> Path: ...

    def summary(self) -> "DraftSummary":
        """Raises UsageError if the file is no longer a plan."""

    def add_feedback(self, text: str) -> None: ...


def ignore(warning: str) -> None:
    pass


class Caller(ABC):
    """Use cases get their folder and settings here, and say and ask everything through it."""

    settings_origin: str
    """Names `settings` in an error message."""
    reports_endings = True
    """False for the runs of a queue, which reports them all together."""

    def __init__(self, cwd: Path, settings: Mapping[str, Any]) -> None:
        self.cwd, self.settings = cwd, settings
        self._repository: Repository | None = None
        self._fixed_config: Config | None = None

    @property
    def repository(self) -> Repository:
        self._repository = self._repository or Repository.around(self.cwd.absolute())
        return self._repository

    def config(
        self, pej: bool = False, root: Path | None = None, rules_at: str | None = None
    ) -> "Config":
        from sdd.config.loading import load_config  # slow to import, and `sdd status` needs none

        if self._fixed_config:
            return self._fixed_config
        root, origin = root or self.repository.root, self.settings_origin
        return self.asking_for_trust(
            lambda: load_config(root, self.settings, pej, origin, rules_at)
        )

    def asking_for_trust(self, work: Callable[[], T]) -> T:
        """Does `work` again if it lacked a trust that the caller then gives."""
        from sdd.config.trust import Untrusted

        try:
            return work()
        except Untrusted as error:
            if not self.trusts(error.request.describe()):
                raise
            error.request.grant()
        return work()

    def in_folder(self, cwd: Path, config: "Config") -> Self:
        """The same caller elsewhere, with these settings and none of the user's."""
        other = copy(self)
        other.cwd, other._repository, other._fixed_config = cwd, None, config
        return other

    def run(self, work: Awaitable[T]) -> T:
        """Runs `work` on a new event loop. Raises KeyboardInterrupt if the caller interrupts it."""

        async def main() -> T:
            self.cancel_on_interrupt(task := asyncio.ensure_future(work))
            try:
                return await task
            except asyncio.CancelledError as error:
                if task.cancelling():
                    raise
                raise RuntimeError("a step was cancelled, though nobody asked for that") from error

        try:
            return asyncio.run(main())
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None

    async def before_dispatch(self) -> None:  # noqa: B027
        """A local dispatch is on record, and its agent starts when this returns."""

    def trusts(self, description: str) -> bool:
        return False

    def discusses_plan(self, plan: PlanInQuestion, needs_approval: bool) -> PlanReply:
        """Gives `plan` any feedback as it is said."""
        return "none"

    def approves_commands(self) -> bool:
        """Asked once a warning has shown commands that somebody else wrote."""
        return False

    @abstractmethod
    def watch(self, run: "LockedRun") -> None:
        """Called once, when the command has locked its run."""

    @abstractmethod
    def cancel_on_interrupt(self, task: "asyncio.Task[Any]") -> None: ...

    @abstractmethod
    def warn(self, text: str) -> None: ...

    @abstractmethod
    def progress(self, run: "LockedRun") -> "AbstractContextManager[Progress]":
        """Shows what the run does, for the length of the block."""

    @abstractmethod
    def approves_discard(self, what_is_lost: str) -> bool: ...
