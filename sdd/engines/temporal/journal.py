"""A workflow's in-memory journal: the records it was given and those it adds. No I/O."""

import json
from collections import defaultdict
from collections.abc import Iterable

from sdd.domain.facts import (
    KINDS,
    AttemptEnded,
    AttemptFact,
    AttemptStarted,
    Completed,
    DocumentSaved,
    UsageRecorded,
)
from sdd.domain.keys import Key
from sdd.domain.state import State
from sdd.engines.temporal.messages import Line, RecordPage, Spending, StepReport
from sdd.store.journal import FORMAT, Record, fact_of
from sdd.store.upgrade import upgraded

PAGE_BYTES = 40_000
"""Small enough to go through Temporal itself, once it is escaped."""


def as_line(record: Record) -> Line:
    return json.dumps(record, separators=(",", ":"))


def records_in(lines: Iterable[Line], format: int) -> list[Record]:
    """A workflow that has ended may be of an earlier format."""
    records = list(map(json.loads, lines))
    return list(upgraded(records)) if format < FORMAT else records


def spending_of(state: State) -> Spending:
    return Spending(
        cost_usd=state.usage.cost_usd,
        unpriced=tuple(sorted(state.usage.unpriced)),
        default_budget=state.default_budget,
    )


def set_spending(state: State, spending: Spending) -> None:
    state.usage.cost_usd, state.usage.unpriced = spending.cost_usd, set(spending.unpriced)
    state.default_budget = spending.default_budget


def _completed_work_items(state: State) -> set[str]:
    return {
        fact.work_item for fact in state.tasks.completed.values() if isinstance(fact, Completed)
    }


def unfinished(records: Iterable[Record], state: State) -> list[Record]:
    """The records that are not about a completed task."""
    done = _completed_work_items(state)
    return [record for record in records if Key(record["key"]).root not in done]


def still_needed(records: list[Record], state: State) -> tuple[Line, ...]:
    """The records that a flow can read again. A completed task drops its usage and results."""
    live = set(map(id, unfinished(records, state)))
    return tuple(
        as_line(record)
        for record in records
        if record.get("fact") != DocumentSaved.tag
        if id(record) in live or ("fact" in record and not _is_metered(record))
    )


def _is_metered(record: Record) -> bool:
    return issubclass(KINDS[record["fact"]], AttemptFact)


class WorkflowJournal:
    def __init__(self, unarchived: RecordPage) -> None:
        self.state = State()
        self.records: list[Record] = []
        self.keys: set[str] = set()
        self.results: dict[tuple[str, str], Record] = {}
        self.usage: defaultdict[str, list[Line]] = defaultdict(list)
        self._archived, self._tail = unarchived.first, list(unarchived.lines)
        self._attempts: dict[str, int] = {}
        """Each attempt's number, by the key of its `AttemptStarted`."""

    def recall(self, line: Line) -> bool:
        """Applies a record. Returns False if it is a duplicate or is dropped."""
        record = json.loads(line)
        if "step" in record:
            self.results[record["key"], record["cache_key"]] = record
        elif record["key"] in self.keys or not self._apply(record, line):
            return False
        self.records.append(record)
        return True

    def add(self, line: Line) -> None:
        if self.recall(line):
            self._tail.append(line)

    def take(self, report: StepReport) -> None:
        for line in report.lines:
            record = json.loads(line)
            if report.sender and "fact" in record and _is_metered(record):
                self._add_metered(record, report.sender)
            else:
                self.add(line)

    def _add_metered(self, record: Record, sender: str) -> None:
        """Keeps the attempts of a worker that was presumed dead apart from its successor's.

        Both may use the same number, so the sender is added to the key and the number is set here.
        """
        fact = fact_of(record)
        assert isinstance(fact, AttemptFact)
        begins = isinstance(fact, AttemptStarted)
        key = Key(record["key"])
        attempt = Key(f"{key if begins else key.parent}@{sender}")
        record["key"] = attempt if begins else attempt / key.parts[-1]
        known = len(self.state.usage.of(fact.step, fact.cache_key).attempts)
        if not known and key.root in _completed_work_items(self.state):
            self._forward_to_client(record, fact)
        elif begins or attempt in self._attempts:
            record["data"]["attempt"] = self._attempts.get(attempt, known)
            self.add(as_line(record))

    def _forward_to_client(self, record: Record, fact: AttemptFact) -> None:
        """Forwards a record whose meter continue-as-new dropped. The client still has the meter."""
        # An ending could replace that of the successor's attempt.
        if record["key"] not in self.keys and not isinstance(fact, AttemptEnded):
            self.keys.add(record["key"])
            self._tail.append(as_line(record))
            if isinstance(fact, UsageRecorded):
                self.state.usage.cost_usd += fact.usage.cost_usd or 0

    def _apply(self, record: Record, line: Line) -> bool:
        fact = fact_of(record)
        if isinstance(fact, AttemptFact):
            # A worker that was presumed dead may report on a meter that has been dropped.
            known = len(self.state.usage.of(fact.step, fact.cache_key).attempts)
            if fact.attempt >= known + isinstance(fact, AttemptStarted):
                return False
            self.usage[fact.step].append(line)
            if isinstance(fact, AttemptStarted):
                self._attempts[record["key"]] = fact.attempt
        self.keys.add(record["key"])
        self.state.apply(fact, record["at"])
        return True

    def unarchived(self) -> RecordPage:
        return RecordPage(first=self._archived, lines=tuple(self._tail))

    def page(self, since: int) -> RecordPage:
        first = max(since, self._archived)
        lines, size = self._tail[first - self._archived :], 0
        for count, line in enumerate(lines):
            size += len(line)
            if count and size > PAGE_BYTES:
                return RecordPage(first=first, lines=tuple(lines[:count]), more=True)
        return RecordPage(first=first, lines=tuple(lines))

    def has_a_full_page(self) -> bool:
        return self.page(0).more

    def mark_archived(self, page: RecordPage) -> None:
        self._archived += len(page.lines)
        del self._tail[: len(page.lines)]
