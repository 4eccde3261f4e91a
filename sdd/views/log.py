"""`sdd log`: the ledger, the dispatches, and one dispatch's prompt, transcript and result."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sdd.domain import facts
from sdd.domain.attempts import Attempt
from sdd.domain.errors import UsageError
from sdd.domain.keys import Key
from sdd.domain.text import one_line
from sdd.effects.agents.usage_meter import transcript_path
from sdd.store.archive import ArchivedRun, text_of
from sdd.store.run import Run
from sdd.views import costs


@dataclass(frozen=True)
class LedgerLine:
    at: float
    kind: str
    tasks: list[str]
    text: str
    ids: list[str]
    """Of the ruling and the finding that the line is about."""


def require_task(run: Run, id: str) -> None:
    tasks = run.state.plan.by_id
    if id not in tasks and not any(id in entry.fact.tasks for entry in run.entries):
        known = f"its tasks are: {', '.join(list(tasks)[:30])}" if tasks else "it has no tasks"
        raise UsageError(f"the run {run.paths.name} has no task {id!r}; {known}")


def ledger_lines(run: Run, task: str | None, rulings: bool, first: int = 0) -> Iterator[LedgerLine]:
    ruling_ids = {id(ruling): name for name, ruling in run.state.rulings.by_id().items()}
    for entry in run.entries[first:]:
        fact, lines = entry.fact, entry.lines
        ids = [ruling_ids[id(fact)]] if isinstance(fact, facts.Ruling) else []
        if isinstance(fact, facts.Deferred | facts.Parked | facts.Carried):
            ids.append(run.state.findings.short_id(fact.finding.id))
        tasks = fact.tasks + (fact.affects if isinstance(fact, facts.Ruling) else ())
        is_ruling = isinstance(fact, facts.Ruling | facts.Overruled)
        if (rulings and not is_ruling) or (task and task not in tasks):
            continue
        if task and isinstance(fact, facts.Completed | facts.Reopened):  # one line for each task
            lines = [lines[tasks.index(task)], *lines[len(tasks) :]]
        yield from (
            LedgerLine(entry.at, fact.tag, list(tasks), one_line(text), ids) for text in lines
        )


@dataclass(frozen=True)
class LedgerLines:
    name: str
    lines: list[LedgerLine]

    @classmethod
    def of(cls, run: Run, task: str | None, rulings: bool) -> "LedgerLines":
        return cls(run.paths.name, list(ledger_lines(run, task, rulings)))


@dataclass(frozen=True)
class DispatchSummary:
    number: int
    step: str
    tasks: list[str]
    role: str
    round: int
    model: str
    backend: str
    began_at: float
    seconds: float
    outcome: str
    detail: str
    cost_usd: float
    estimated: bool = field(default=False, kw_only=True)
    incomplete: bool = field(default=False, kw_only=True)

    @property
    def cost(self) -> str:
        return costs.cell(self.cost_usd, self.estimated, self.incomplete)


@dataclass(frozen=True)
class DispatchList:
    dispatches: list[DispatchSummary]


def dispatches(run: Run, task: str | None = None) -> list[DispatchSummary]:
    """Lists dispatches, numbered over the whole run so that filters do not change the numbers."""
    unended = "running" if run.holder() else "interrupted"
    listed = []
    for number, attempt in enumerate(run.state.usage.attempts, 1):
        began, ended = attempt.began, attempt.ended
        opened = run.state.work.opened.get(Key(began.step).root)
        tasks = opened.tasks if opened else began.tasks
        retried = attempt is not run.state.usage.of(began.step, began.cache_key).attempts[-1]
        if task is None or task in tasks:
            row = DispatchSummary(
                number=number,
                tasks=list(tasks),
                began_at=attempt.began_at,
                seconds=round(attempt.seen_at - attempt.began_at, 3),
                outcome=ended.outcome if ended else "interrupted" if retried else unended,
                detail=ended.detail if ended else "",
                cost_usd=round(attempt.cost_usd, 6),
                estimated=attempt.is_estimated,
                incomplete=attempt.is_unpriced,
                **began.model_dump(include={"step", "role", "round", "model", "backend"}),
            )
            listed.append(row)
    return listed


@dataclass(frozen=True)
class TranscriptEntry:
    speaker: str
    text: str


@dataclass(frozen=True)
class DispatchRecord(DispatchSummary):
    """A part is None where this repository does not have it."""

    prompt: str | None
    transcript: list[TranscriptEntry] | None
    result: object


class DispatchDetail:
    """Reads one dispatch's prompt, transcript and result, each only when it is asked for."""

    def __init__(self, run: Run, number: int) -> None:
        attempts = run.state.usage.attempts
        if not 1 <= number <= len(attempts):
            raise UsageError(
                f"the run {run.paths.name} has no dispatch {number}; it has {len(attempts)}, and "
                "`sdd log --dispatches` lists them"
            )
        self._run = run
        self.attempt: Attempt = attempts[number - 1]
        self.summary = dispatches(run)[number - 1]

    @property
    def prompt(self) -> str | None:
        return text_of(self._run, self.attempt.began.prompt)

    @property
    def transcript(self) -> list[TranscriptEntry] | None:
        path = transcript_path(self._run.paths.folder, self.attempt.began)
        if isinstance(self._run, ArchivedRun) or not path.exists():
            return None if self.prompt is None else []
        whole_lines = path.read_text(encoding="utf-8").split("\n")[:-1]
        return [TranscriptEntry(**json.loads(line)) for line in whole_lines]

    @property
    def result(self) -> object:
        began, ended = self.attempt.began, self.attempt.ended
        if not (ended and ended.result):
            return None
        if (text := text_of(self._run, ended.result)) is not None:
            return json.loads(text)
        record = self._run.contents.results.get((began.step, began.cache_key))
        return record and record["data"]["result"]

    def record(self) -> DispatchRecord:
        return DispatchRecord(
            **vars(self.summary), prompt=self.prompt, transcript=self.transcript, result=self.result
        )

    def as_json(self, parts: Sequence[str]) -> dict[str, Any]:
        whole = asdict(self.record())
        return {name: whole[name] for name in (*vars(self.summary), *parts)}
