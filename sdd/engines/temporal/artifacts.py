"""Finds the commits and files that steps and records refer to, which must be sent with them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sdd.domain.facts import AttemptEnded
from sdd.effects.agents.usage_meter import transcript_path
from sdd.store.journal import Record
from sdd.system.files import write_atomically

# Matched by field name, because a model's text may look like an id.
_COMMIT_FIELDS = {"commit", "since", "base", "leftover", "merging", "head", "tip", "reviewed"}
_BLOB_FIELDS = {"blob", "output", "prompt", "result", "brief"}
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_BLOB = re.compile(r"blob:([0-9a-f]{64})")


@dataclass
class Artifacts:
    """Names in the remote store. A file's name is also its path in the run's folder."""

    commits: set[str] = field(default_factory=set)
    blobs: set[str] = field(default_factory=set)
    transcripts: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Artifacts":
        found = cls()
        for record in records:
            for name, text in _texts(record):
                if name in _COMMIT_FIELDS and _COMMIT.fullmatch(text):
                    found.commits.add(f"commits/{text}")
                elif name in _BLOB_FIELDS and (blob := _BLOB.fullmatch(text)):
                    found.blobs.add(f"blobs/{blob[1]}")
            if record.get("fact") == AttemptEnded.tag:
                ended = AttemptEnded.model_validate(record["data"])
                found.transcripts.add(transcript_path(Path(), ended).as_posix())
        return found

    @property
    def files(self) -> set[str]:
        return self.blobs | self.transcripts


def _texts(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, name)


def load(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    """Reads the files that exist. An agent that printed nothing has no transcript."""
    return {name: (folder / name).read_bytes() for name in names if (folder / name).exists()}


def lacking(folder: Path, names: Iterable[str]) -> list[str]:
    return [name for name in names if not (folder / name).exists()]


def save(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        write_atomically(folder / name, data.decode(), durable=True)
