"""The journal: append-only JSON Lines holding a run's facts and its steps' results."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from sdd.domain.errors import UsageError
from sdd.domain.facts import KINDS, Fact, Started
from sdd.domain.frozen import Frozen
from sdd.domain.ledger import as_paragraphs
from sdd.domain.text import one_line
from sdd.store.chain import Record as Record
from sdd.store.chain import last_hash, next_hash
from sdd.store.upgrade import upgraded
from sdd.system.faults import fault_points
from sdd.system.files import sync_folder
from sdd.system.secrets import mask_data, mask_model

FORMAT = 5
"""Raised when an earlier release could misread a record, as by ignoring a new field."""
HEADER: Record = {"journal": "sdd", "format": FORMAT}


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    at: float
    fact: Fact
    lines: list[str]
    """As rendered when it was written, so that a later release cannot reword history."""
    chained: bool = True
    """False for a record that was stored without a hash."""

    @property
    def in_file(self) -> list[str]:
        """Its lines as `progress.md` has them."""
        is_verbatim = self.is_imported or not self.chained
        return self.lines if is_verbatim else list(as_paragraphs(self.lines))

    @property
    def is_imported(self) -> bool:
        """It is a line of a ledger that an agent kept."""
        return self.key.startswith("import-")

    @classmethod
    def now(cls, key: str, fact: Fact) -> "Entry":
        fact = mask_model(fact)
        lines = [one_line(line) for line in fact.lines()]
        return cls(key, round(time.time(), 3), fact, lines)

    @classmethod
    def of(cls, record: Record) -> "Entry":
        return cls(record["key"], record["at"], fact_of(record), record["lines"], "hash" in record)

    def record(self) -> Record:
        kind, data = self.fact.tag, _data(self.fact)
        return {"fact": kind, "key": self.key, "at": self.at, "lines": self.lines, "data": data}


def fact_of(record: Record) -> Fact:
    return KINDS[record["fact"]].model_validate(record["data"])


def result_record(key: str, step: str, cache_key: str, result: Frozen) -> Record:
    return {"step": step, "key": key, "cache_key": cache_key, "data": _data(result)}


def _data(model: Frozen) -> Record:
    # Empty defaults are most of a record, and are safe to leave out.
    return model.model_dump(mode="json", exclude_defaults=True)


@dataclass
class Contents:
    entries: list[Entry] = field(default_factory=list)
    results: dict[tuple[str, str], Record] = field(default_factory=dict)
    """Step records, by key and cache key."""
    size: int = 0
    """In bytes, without a torn last line."""
    format: int = FORMAT
    last_hash: str | None = None
    """None if the last record stores none."""

    def add(self, record: Record) -> None:
        if "step" in record:
            self.results[record["key"], record["cache_key"]] = record
        else:
            self.entries.append(Entry.of(record))


def read_journal(path: Path) -> Contents:
    if not path.exists():
        return Contents()
    with path.open("rb") as file:
        return parse_journal(file, str(path))


def read_records(path: Path) -> Iterator[Record]:
    """Every whole line, in order, headers too."""
    with path.open("rb") as file:
        yield from filter(None, map(_decoded, file))


def parse_journal(lines: Iterable[bytes], name: str) -> Contents:
    contents, whole = Contents(), list(lines)
    records = list(map(_decoded, whole))
    if records and records[-1] is None:  # each is synced before the next, so only the last can tear
        del records[-1], whole[-1]
    old = upgraded(_of_earlier_formats(records))
    for number, record in enumerate(records, 1):
        try:
            if number > 1 and "format" not in record:
                contents.add(next(old) if contents.format < FORMAT else record)
            elif record["format"] <= FORMAT:
                contents.format = record["format"]
            else:
                raise UsageError(
                    f"the journal {name} has format {record['format']}, and this sdd reads up to "
                    f"{FORMAT}; upgrade sdd"
                )
        except (ValueError, KeyError, TypeError, AttributeError, StopIteration) as error:
            raise damaged(name, f"line {number}") from error
        contents.last_hash = record.get("hash")
    contents.size = sum(map(len, whole))
    if contents.entries and not isinstance(contents.entries[0].fact, Started):
        raise damaged(name, "line 2")
    return contents


def _of_earlier_formats(records: Iterable[Any]) -> list[Record]:
    """Those before today's header. A damaged line ends them too, and the caller reports it."""
    found = takewhile(lambda r: isinstance(r, dict) and r.get("format") != FORMAT, records)
    return [record for record in found if "format" not in record]


def as_line(record: Record) -> bytes:
    """Half a surrogate pair, from a model or a file's name, becomes `?`: it is not valid JSON."""
    whole = from_json(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
    return json.dumps(whole, separators=(",", ":")).encode() + b"\n"


def _decoded(line: bytes) -> Any:
    """None for a line that is not whole."""
    try:
        return from_json(line) if line.endswith(b"\n") else None
    except ValueError:
        return None


def damaged(name: str, where: str) -> UsageError:
    return UsageError(
        f"the journal {name} is damaged at {where}, or a newer sdd wrote it. "
        "Restore it, or cut the file off before that point to redo what came after."
    )


class JournalWriter:
    """Only for the process that holds the run's lock."""

    def __init__(
        self, path: Path, size: int, format: int = FORMAT, hash: str | None = None
    ) -> None:
        self._file, self._size, self._format = path.open("ab", buffering=0), size, format
        self._file.truncate(size)
        self._path, self._hash = path, hash
        if not size:
            self._write(HEADER)
            sync_folder(path.parent)

    def last_hash(self) -> str:
        """What the next record's hash builds on."""
        if self._format < FORMAT:  # the release that began this journal must not read on
            self._write(HEADER)
            self._format, self._hash = FORMAT, None
        self._hash = self._hash or last_hash(read_records(self._path))
        return self._hash

    def append(self, record: Record) -> None:
        stored = from_json(as_line(mask_data(record)))  # the hash is of what a reader will find
        stored["hash"] = next_hash(self.last_hash(), stored)
        with fault_points(f"journal {'fact' if 'fact' in record else 'result'} {record['key']}"):
            self._write(stored)
            self._hash = stored["hash"]

    def _write(self, record: Record) -> None:
        line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
        try:
            unwritten = memoryview(line)
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            self._file.truncate(self._size)  # or the next record would follow half a line
            error.filename = self._file.name
            raise
        self._size += len(line)

    def close(self) -> None:
        self._file.close()
