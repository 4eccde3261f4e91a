"""Brings the journal of a run on Temporal up to date."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from sdd.app.caller import Warn
from sdd.domain.errors import SddError, UsageError
from sdd.git.repository import Repository
from sdd.store.paths import RunPaths
from sdd.store.run import LockedRun, locked
from sdd.system.extras import require_extra


def refresh(repository: Repository, paths: RunPaths, warn: Warn) -> None:
    """Brings the journal up to date if it can. An attached client does that itself."""
    with suppress(UsageError), locked(paths) as run:
        try:
            catch_up(run, repository, warn, will_wait=False)
        except SddError as error:
            warn(f"the record here may be out of date: {error}")


def catch_up(run: LockedRun, repository: Repository, warn: Warn, will_wait: bool) -> bool:
    """Fetches new records. True if the workflow has ended."""
    if not run.paths.temporal_file.exists():
        return True
    require_extra("temporal")
    from sdd.engines.temporal.client import RunClient, Unreachable

    async def work() -> bool:
        client = await RunClient.open(repository, run.paths)
        return await client.follow(run, repository, WarningsOnly(warn), wait=False) is not None

    try:
        return asyncio.run(work())
    except Unreachable:
        if will_wait:
            return False
        raise


@dataclass(frozen=True)
class WarningsOnly:
    warn: Warn

    def doing(self, task: str | None, text: str) -> None:
        pass

    def say(self, text: str) -> None:
        self.warn(text)
