"""What the client, the workflow and the workers say to each other."""

import json
from typing import Self, TypeAlias

from sdd.domain.budget import default_budget
from sdd.domain.errors import NeedsPerson, NoWork, Paused, SddError, UsageError
from sdd.domain.facts import Started
from sdd.domain.frozen import Frozen
from sdd.domain.run_options import RunOptions
from sdd.domain.steps import KINDS, AnyStep
from sdd.domain.text import printable

Line: TypeAlias = str
"""One record, as a journal holds it."""

EXECUTE, ARCHIVE = "carry_out", "archive"
"""The activities' names."""

FROM_USER = "inbox"
"""The sender of a report that holds the user's messages."""


class Spending(Frozen):
    """What the whole run has spent."""

    cost_usd: float = 0
    unpriced: tuple[str, ...] = ()
    default_budget: float = default_budget(tasks=1)
    """A worker has no plan to compute it from."""


class RecordPage(Frozen):
    """Consecutive records, out of those that one workflow has made."""

    first: int = 0
    """How many came before these. The remote holds all that the workflow no longer does."""
    lines: tuple[Line, ...] = ()
    more: bool = False
    remarks: tuple[str, ...] = ()


class WorkflowInput(Frozen):
    """The workflow's input, at the start and whenever it continues as new."""

    options: RunOptions
    settings: str
    """The part of the config that the client decides, as JSON."""
    worker_timeout: float
    journal: tuple[Line, ...]
    """Only the records that a flow still needs, so the total is sent in `spending`."""
    spending: Spending
    version: str
    """Of the client's sdd."""
    unarchived: RecordPage = RecordPage()


class StepInput(Frozen):
    key: str
    kind: str
    step: str
    """As JSON."""
    started: Started
    settings: str
    jobs: int
    version: str

    @classmethod
    def of(cls, key: str, step: AnyStep, started: Started, arguments: WorkflowInput) -> Self:
        return cls(
            key=key,
            kind=step.tag,
            step=json.dumps(step.model_dump(mode="json", exclude_defaults=True)),
            started=started,
            settings=arguments.settings,
            jobs=arguments.options.jobs,
            version=arguments.version,
        )

    def read(self) -> AnyStep:
        return KINDS[self.kind].model_validate(json.loads(self.step))


class StepReport(Frozen):
    """Records and messages from a step that is still running."""

    lines: tuple[Line, ...]
    remarks: tuple[str, ...] = ()
    sender: str = ""
    """Tells one try at a step from another."""


class UsageSnapshot(Frozen):
    spending: Spending
    meter: tuple[Line, ...]
    """The metered facts of the step that was asked about."""


_ERRORS = {error.__name__: error for error in (NeedsPerson, NoWork, Paused, UsageError)}


class Failure(Frozen):
    kind: str
    message: str

    @classmethod
    def of(cls, error: SddError) -> Self:
        kind = next((name for name, kind in _ERRORS.items() if isinstance(error, kind)), "")
        return cls(kind=kind, message=printable(str(error)))

    def error(self) -> SddError:
        return _ERRORS.get(self.kind, SddError)(self.message)


class StepOutcome(Frozen):
    report: StepReport
    """Its last line is the step's result, unless there is a failure."""
    failure: Failure | None = None


class WorkflowResult(Frozen):
    news: RecordPage
    failure: Failure | None = None


def workflow_id(run: str, launch: str) -> str:
    return f"sdd/{run}/{launch}"


def run_of(workflow: str) -> str:
    return workflow.split("/")[1]


def archive_of(workflow: str) -> str:
    """The remote store's folder for a workflow's records."""
    return f"journal/{workflow.split('/')[2]}"
