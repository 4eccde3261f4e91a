"""The journal's hash chain: each record's `hash` covers that record and all before it."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]
"""One line of a journal, decoded."""

FIRST_CHAINED_FORMAT = 3
_MASK = "sha256:"


def next_hash(previous: str, record: Record) -> str:
    content = {key: value for key, value in masked(record).items() if key != "hash"}
    return sha256(previous + json.dumps(content, sort_keys=True, separators=(",", ":")))


def last_hash(records: Iterable[Record]) -> str:
    """Headers and the records of earlier formats store no hash, but the next one covers them."""
    last = ""
    for record in records:
        last = record.get("hash") or next_hash(last, record)
    return last


def broken_links(records: Iterable[Record]) -> Iterator[tuple[int, Record]]:
    """Each record whose hash is wrong or missing, with its line number."""
    last, is_chained = "", False
    for number, record in enumerate(records, 1):
        expected, stored = next_hash(last, record), record.get("hash")
        if "format" in record and stored is None:
            is_chained |= record["format"] >= FIRST_CHAINED_FORMAT
        elif stored != expected and (is_chained or stored is not None):
            yield number, record
        last = str(stored or expected)


def masked(record: Record) -> Record:
    """Replaces each token that resumes a conversation with its hash, so that it can be shared."""

    def mask(key: str, value: object) -> object:
        if isinstance(value, dict):
            return masked(value)
        is_token = key == "resume" and isinstance(value, str) and not value.startswith(_MASK)
        return _MASK + sha256(str(value)) if is_token else value

    return {key: mask(key, value) for key, value in record.items()}


def sha256(content: str | bytes) -> str:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()
