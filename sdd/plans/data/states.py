"""Reads and writes whether a record is done."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sdd.plans.data.lists import DataPlan
from sdd.plans.data.nodes import DataNode, plain_key

_FLAG_WORDS = ("passes", "passed", "completed", "complete", "done", "finished")
_FLAGS = (*_FLAG_WORDS, *(f"is{word}" for word in _FLAG_WORDS))
STATE_KEYS = (*_FLAGS, "status", "state")
_DONE = ("true", "yes", "1", "done", "completed", "complete", "finished", "passed")
_SKIPPED = ("cancelled", "canceled", "deferred", "skipped", "wontdo", "wontfix")
_OPEN = ("", "false", "no", "0", "pending", "todo", "open", "inprogress", "notstarted", "blocked")


@dataclass(frozen=True)
class RecordState:
    done: bool = False
    skip: str | None = None
    doubt: str = ""
    """Why it will run, though it may be done."""


def state_of(record: DataNode) -> RecordState:
    said = {key: record.fields[key].text for key in STATE_KEYS if key in record.fields}
    words = {plain_key(text) for text in said.values()} - {""}
    if skipped := [text for text in said.values() if plain_key(text) in _SKIPPED]:
        return RecordState(skip=skipped[0])
    if unknown := [(k, text) for k, text in said.items() if plain_key(text) not in _DONE + _OPEN]:
        return RecordState(doubt='has {} "{:.40}", which is not "done"'.format(*unknown[0]))
    if words.isdisjoint(_DONE):
        return RecordState()
    if not words <= set(_DONE):
        return RecordState(doubt="is marked both as done and as open")
    if any(_open_states(part) for part in _parts(record)):
        return RecordState(doubt="is marked as done but has open subtasks")
    return RecordState(done=True)


def withdrawn_parts(record: DataNode) -> Iterator[DataNode]:
    """The subtasks, at any depth, that are cancelled or deferred."""
    for part in _subtasks(record):
        yield from withdrawn_parts(part) if state_of(part).skip is None else [part]


def _parts(record: DataNode) -> list[DataNode]:
    return [part for part in _subtasks(record) if state_of(part).skip is None]


def _subtasks(record: DataNode) -> list[DataNode]:
    lists = (record.fields[key] for key in ("subtasks", "tasks") if key in record.fields)
    return [part for node in lists for part in node.items]


def _open_states(record: DataNode) -> list[tuple[str, DataNode]]:
    states = ((key, record.fields[key]) for key in STATE_KEYS if key in record.fields)
    return [(key, node) for key, node in states if node.text and plain_key(node.text) not in _DONE]


def tick_records(text: str, data: DataPlan, positions: Sequence[int]) -> tuple[str, list[int]]:
    """Replaces single values, so that the file keeps its layout and its comments."""
    word = "completed" if data.dialect == "Cursor" else "done"
    status = f'"{word}"' if data.is_json else word
    edits = [
        (node.start, node.end, "true" if key in _FLAGS else status, at)
        for at in positions
        for record in (data.records[at], *_parts(data.records[at]))
        for key, node in _open_states(record)
    ]
    pieces, copied = list[str](), 0
    for start, end, value, _ in sorted(edits):
        pieces += (text[copied:start], value)
        copied = end
    return "".join((*pieces, text[copied:])), list(dict.fromkeys(at for *_, at in edits))
