"""`sdd log`: the ledger, the dispatches, and what one dispatch was told and said."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import click

from sdd.domain import facts
from sdd.domain.attempts import Attempt
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line, printable
from sdd.effects.tally import transcript_path
from sdd.store.archive import ArchivedRun, text_of
from sdd.store.journal import Entry
from sdd.store.run import Run
from sdd.views.costs import dollars
from sdd.views.layout import duration, table

_COLOURS = {
    facts.Completed: "green",
    facts.Ruling: "magenta",
    facts.Question: "yellow",
    facts.Stopped: "yellow",
    facts.Finished: "cyan",
}


@dataclass(frozen=True)
class Line:
    at: float
    kind: str
    tasks: tuple[str, ...]
    text: str

    def styled(self) -> str:
        """For a terminal. Anywhere else a line stays as it is in progress.md."""
        kind = facts.KINDS[self.kind]
        colour = next((colour for k, colour in _COLOURS.items() if issubclass(kind, k)), None)
        stamp = click.style(time.strftime("%b %d %H:%M:%S", time.localtime(self.at)), dim=True)
        return f"{stamp}  {click.style(self.text, fg=colour)}"


def require_task(run: Run, id: str) -> None:
    cards = run.state.outline.by_id
    if id not in cards and not any(id in entry.fact.tasks for entry in run.entries):
        known = f"its tasks are: {', '.join(list(cards)[:30])}" if cards else "it has no tasks"
        raise UsageError(f"the run {run.place.name} has no task {id!r}; {known}")


def ledger_lines(entries: Sequence[Entry], task: str | None, rulings: bool) -> Iterator[Line]:
    for entry in entries:
        fact, lines = entry.fact, entry.lines
        tasks = fact.tasks + (fact.affects if isinstance(fact, facts.Ruling) else ())
        if (rulings and not isinstance(fact, facts.Ruling)) or (task and task not in tasks):
            continue
        if task and isinstance(fact, facts.Completed | facts.Reopened):  # one line for each task
            lines = lines[tasks.index(task) :][:1]
        yield from (Line(entry.at, fact.tag, tasks, one_line(text)) for text in lines)


@dataclass(frozen=True)
class Dispatched:
    number: int
    step: str
    tasks: tuple[str, ...]
    role: str
    round: int
    model: str
    backend: str
    began_at: float
    seconds: float
    outcome: str
    detail: str
    cost_usd: float


def dispatches(run: Run, task: str | None = None) -> list[Dispatched]:
    """Numbered over the whole run, so that a number means the same under any filter."""
    unended = "running" if run.holder() else "interrupted"
    listed = []
    for number, attempt in enumerate(run.state.meters.attempts, 1):
        began, ended = attempt.began, attempt.ended
        opened = run.state.opened.get(began.step.partition("/")[0])
        tasks = opened.tasks if opened else began.tasks
        retried = attempt is not run.state.meters.of(began.step, began.essence).attempts[-1]
        if task is None or task in tasks:
            row = Dispatched(
                number=number,
                tasks=tasks,
                began_at=attempt.began_at,
                seconds=round(attempt.seen_at - attempt.began_at, 3),
                outcome=ended.outcome if ended else "interrupted" if retried else unended,
                detail=ended.detail if ended else "",
                cost_usd=round(attempt.cost_usd, 6),
                **began.model_dump(include={"step", "role", "round", "model", "backend"}),
            )
            listed.append(row)
    return listed


def dispatch_table(listed: Sequence[Dispatched]) -> str:
    rows = (
        (
            *(str(d.number), time.strftime("%b %d %H:%M:%S", time.localtime(d.began_at))),
            *(", ".join(d.tasks) or "-", d.role, d.model),
            one_line(f"{d.outcome}: {d.detail}" if d.detail else d.outcome, 48),
            *(str(d.round), duration(d.seconds), dollars(d.cost_usd)),
        )
        for d in listed
    )
    headings = ("#", "began", "task", "role", "model", "outcome", "round", "time", "cost")
    return "\n".join(table(headings, rows, 3))


@dataclass(frozen=True)
class Speech:
    speaker: str
    text: str

    def styled(self) -> str:
        return f"{click.style(f'[{one_line(self.speaker)}]', fg='cyan')}\n{printable(self.text)}\n"


class Exchange:
    """One dispatch in full. A part is None where this repository does not have it."""

    def __init__(self, run: Run, number: int) -> None:
        attempts = run.state.meters.attempts
        if not 1 <= number <= len(attempts):
            raise UsageError(
                f"the run {run.place.name} has no dispatch {number}; it has {len(attempts)}, and "
                "`sdd log --dispatches` lists them"
            )
        self._run = run
        self.attempt: Attempt = attempts[number - 1]
        self.summary = dispatches(run)[number - 1]

    @property
    def prompt(self) -> str | None:
        return text_of(self._run, self.attempt.began.prompt)

    @property
    def transcript(self) -> list[Speech] | None:
        path = transcript_path(self._run.place.folder, self.attempt.began)
        if isinstance(self._run, ArchivedRun) or not path.exists():
            return None if self.prompt is None else []
        whole_lines = path.read_text(encoding="utf-8").split("\n")[:-1]
        return [Speech(**json.loads(line)) for line in whole_lines]

    @property
    def result(self) -> object:
        began, ended = self.attempt.began, self.attempt.ended
        if not (ended and ended.result):
            return None
        if (text := text_of(self._run, ended.result)) is not None:
            return json.loads(text)
        record = self._run.contents.results.get((began.step, began.essence))
        return record and record["data"]["result"]

    def as_json(self, parts: Sequence[str]) -> dict[str, Any]:
        said = self.transcript
        whole = {
            "prompt": self.prompt,
            "transcript": None if said is None else [asdict(speech) for speech in said],
            "result": self.result,
        }
        return asdict(self.summary) | {part: whole[part] for part in parts}

    def as_text(self, part: str) -> str:
        absent = "(not kept here: notes leave it out, and `sdd clean --transcripts` removes it)"
        if part == "prompt":
            return absent if self.prompt is None else printable(self.prompt).rstrip("\n")
        if part == "transcript":
            said = self.transcript
            text = absent if said is None else "\n".join(speech.styled() for speech in said)
            return text.rstrip("\n") or "(the agent sent none)"
        if self.result is None:
            return one_line(f"(none; the dispatch is {self.summary.outcome}) {self.summary.detail}")
        return json.dumps(self.result, indent=2, ensure_ascii=not _is_plain(self.result))


def _is_plain(result: object) -> bool:
    text = json.dumps(result, ensure_ascii=False)
    return printable(text) == text
