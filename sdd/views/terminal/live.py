"""The live terminal view: ledger lines scroll by above a table of what is going on."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from sdd.domain import facts
from sdd.domain.facts import AttemptStarted, Completed, Question, UsageRecorded
from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.state import State
from sdd.domain.text import one_line
from sdd.store.journal import Entry
from sdd.views import costs, summary
from sdd.views.terminal.layout import duration
from sdd.views.terminal.progress import headlines

_IDLE_ROWS = 8
_MARKS = {"complete": ("✓", "green"), "skipped": ("-", "dim"), "paused": ("?", "yellow")}


@dataclass(frozen=True)
class Lane:
    """What one task, or the run itself, is doing."""

    role: str = ""
    round: int = 0
    doing: str = ""
    since: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Row:
    id: str
    title: str
    state: str
    cost_usd: float


def _style_of(fact: facts.Fact) -> str:
    match fact:
        case facts.Completed() | facts.Finished(accepted=True):
            return "green"
        case facts.Ruling() | facts.Question():
            return "yellow"
        case facts.Finished():
            return "red"
        case facts.RoundJudged():
            return "red" if fact.raised else "none"
    return "dim"


class _Screen:
    """A table under the printed lines. A refresh in mid-print may change the table's height and
    erase a line, so it is refreshed under a lock, and not by rich's own thread."""

    def __init__(self, draw: Callable[[], RenderableType]) -> None:
        self.console = Console(stderr=True, highlight=False)
        self._live = Live(
            get_renderable=draw, console=self.console, transient=True, auto_refresh=False
        )
        self._lock, self._stopped = threading.Lock(), threading.Event()

    def start(self) -> None:
        self._live.start(refresh=True)
        threading.Thread(target=self._keep_fresh, daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            self._live.stop()

    def print(self, text: Text) -> None:
        with self._lock:
            self.console.print(text)

    def _keep_fresh(self) -> None:
        while not self._stopped.wait(0.25):
            with self._lock, suppress(OSError):
                if not self._stopped.is_set():
                    self._live.refresh()


class LiveView:
    def __init__(self, state: State) -> None:
        self._state, self._started = state, time.monotonic()
        self._costs = {id: total.cost_usd for id, total in costs.by_task(state).items()}
        self._lanes: dict[str, Lane] = {}
        self._spinner = Spinner("dots", style="cyan")
        # The table is drawn from another thread, so it gets copies and never reads the state.
        self._rows: list[Row] = []
        self._title = self._spend = ""
        self._copy_state()
        self._screen = _Screen(self._draw)

    def __enter__(self) -> Self:
        self._screen.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._screen.stop()

    def on_entry(self, entry: Entry) -> None:
        fact, task = entry.fact, next(iter(entry.fact.tasks), "")
        if isinstance(fact, AttemptStarted):
            lane = self._lanes.get(task, Lane()) if task else Lane()
            role = f"{fact.role} ({fact.tier})"
            self._lanes[task] = replace(lane, role=role, round=fact.round, doing="")
        elif isinstance(fact, UsageRecorded):
            self._costs[task] = self._costs.get(task, 0) + (fact.usage.cost_usd or 0)
        elif isinstance(fact, Completed | Question):
            self._lanes.pop(task, None)
        if task:
            self._lanes.pop("", None)
        self._copy_state()
        for line in headlines(entry):
            self._print(line, _style_of(fact))

    def doing(self, task: str | None, text: str) -> None:
        self._lanes[task or ""] = replace(self._lanes.get(task or "", Lane()), doing=one_line(text))

    def say(self, text: str) -> None:
        self._print(one_line(text), "yellow")

    def _print(self, line: str, style: str) -> None:
        with suppress(OSError):  # a closed terminal is no reason to stop the work
            self._screen.print(Text(line, style=style))

    def _copy_state(self) -> None:
        # A whole summary for each entry would add up every dispatch again.
        state, tasks = self._state, self._state.plan.tasks
        done = f"  {summary.tasks_done(state)}/{len(tasks)} tasks" if tasks else ""
        self._title = one_line(state.started.source, 60) + done
        self._spend = one_line(costs.spend(state))
        front = next(
            (n for n, c in enumerate(tasks) if c.id not in state.tasks.completed), len(tasks)
        )
        first = max(0, min(front - 2, len(tasks) - _IDLE_ROWS))
        nearby = {task.id for task in tasks[first : first + _IDLE_ROWS]}
        self._rows = [self._row(c) for c in tasks if c.id in nearby or c.id in state.work.underway]

    def _row(self, task: PlannedTask) -> Row:
        state = summary.task_state(self._state, task)
        return Row(task.id, one_line(task.title), state, self._costs.get(task.id, 0))

    def _draw(self) -> RenderableType:
        table = Table.grid(padding=(0, 2), expand=True)
        for ratio in (None, None, 2, None, None, 3, None, None):
            table.add_column(no_wrap=True, overflow="ellipsis", ratio=ratio)
        lanes = dict(self._lanes)
        run_row = [Row("", "", "", self._costs.get("", 0))] if "" in lanes else []
        for row in (*self._rows, *run_row):
            lane, (mark, style) = lanes.get(row.id), _MARKS.get(row.state, ("·", "dim"))
            work = (Text(""),) * 4
            if lane:
                work = (
                    Text(lane.role, "cyan"),
                    Text(f"round {lane.round}" if lane.round else "", "yellow"),
                    Text(lane.doing, "dim"),
                    Text(duration(time.monotonic() - lane.since)),
                )
            cost = Text(costs.dollars(row.cost_usd) if row.cost_usd else "")
            names = (Text(row.id), Text(row.title, "" if lane else "dim"))
            table.add_row(self._spinner if lane else Text(mark, style), *names, *work, cost)
        elapsed = duration(time.monotonic() - self._started)
        title = Text.assemble("\n", (self._title, "bold"), f"  {elapsed}  {self._spend}")
        return Group(title, table)
