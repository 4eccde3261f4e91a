"""`sdd log`: which part of a run's record to read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.records.find import find_record
from sdd.config.flags import Flag
from sdd.domain.errors import UsageError
from sdd.store.run import Run
from sdd.views import log


@dataclass(frozen=True)
class LogRequest:
    plan: Path | None
    task: Annotated[str | None, Flag("Only what concerns this task.", "ID")] = None
    rulings: Annotated[bool, Flag("Only the rulings.")] = False
    dispatches: Annotated[bool, Flag("List the dispatches, with numbers.")] = False
    dispatch: Annotated[int | None, Flag("Show dispatch N in full.", "N")] = None

    def __post_init__(self) -> None:
        if self.rulings + self.dispatches + (self.dispatch is not None) > 1:
            raise UsageError("give only one of --rulings, --dispatches and --dispatch")

    def find_run(self, caller: Caller) -> Run:
        run = find_record(caller.repository, self.plan, caller.warn)
        if self.task is not None:
            log.require_task(run, self.task)
        return run
