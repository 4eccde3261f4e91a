"""A run's record as the text of a git note: the ledger, then one line of data.

Notes get pushed, so they hold what a reviewer of the work may see: facts, step results and briefs.
Prompts, transcripts, reports and the output of checks can quote any file or variable, and stay out.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, cast

from sdd.domain.errors import UsageError
from sdd.domain.facts import AttemptStarted, Notice, Reopened, WorkStarted
from sdd.domain.frozen import BlobId, Commit
from sdd.domain.keys import Key
from sdd.store.chain import masked
from sdd.store.journal import Contents, Record, as_line, parse_journal, read_records
from sdd.store.paths import RunIndex, RunPaths
from sdd.store.run import LockedRun, Run

DATA = "\t"
"""Starts the line of data. No ledger line can, whatever a model wrote in it."""

_FINISH = Key("taken")

FinishAction: TypeAlias = Literal["merged", "published", "kept", "discarded"]


@dataclass(frozen=True)
class FinishOutcome:
    """What `sdd finish` did with a run."""

    how: FinishAction
    head: Commit
    text: str

    def note(self, run: LockedRun) -> None:
        if finish_outcome(run) != self:
            key = _FINISH / self.how / self.head / str(len(run.entries))
            run.note(key, Notice(label="Finish", text=self.text))


def finish_outcome(run: Run) -> FinishOutcome | None:
    """None again once more work has been done."""
    for entry in reversed(run.entries):
        if isinstance(entry.fact, AttemptStarted | WorkStarted | Reopened):
            break
        if isinstance(entry.fact, Notice) and (key := Key(entry.key)).root == _FINISH:
            _, how, head, _ = key.parts
            return FinishOutcome(cast(FinishAction, how), head, entry.fact.text)
    return None


def is_discarded(run: Run) -> bool:
    return (end := finish_outcome(run)) is not None and end.how == "discarded"


@dataclass(frozen=True)
class Archive:
    name: str
    owner: str
    started_at: float
    """With the name, tells one run from another."""
    journal: list[Record]
    texts: dict[BlobId, str]
    ledger: list[str]

    @classmethod
    def of(cls, run: Run) -> "Archive":
        found = {id: text_of(run, id) for id in briefs(run)}
        texts = {id: text for id, text in found.items() if text is not None}
        journal = list(map(masked, records_of(run)))
        return cls(run.paths.name, run.paths.owner, run.entries[0].at, journal, texts, run.lines())

    @property
    def identity(self) -> tuple[str, float]:
        return self.name, self.started_at

    @cached_property
    def text(self) -> str:
        fields = ("name", "owner", "started_at", "journal", "texts")
        data = json.dumps({name: getattr(self, name) for name in fields}, separators=(",", ":"))
        return "\n".join((*self.ledger, "", DATA + data, ""))

    def open(self, places: RunIndex) -> "ArchivedRun":
        contents = parse_journal(map(as_line, self.journal), f"of {self.name} in the git notes")
        if not contents.entries:
            raise UsageError(f"the record of {self.name} in the git notes is empty")
        return ArchivedRun(places.named(self.name), contents, self)


class ArchivedRun(Run):
    """A run that this repository knows only from its notes."""

    def __init__(self, place: RunPaths, contents: Contents, archive: Archive) -> None:
        super().__init__(place, contents)
        self.archive = archive

    def holder(self) -> None:
        return None


def identity(run: Run) -> tuple[str, float]:
    return run.paths.name, run.entries[0].at


def records_of(run: Run) -> list[Record]:
    if isinstance(run, ArchivedRun):
        return run.archive.journal
    return list(read_records(run.paths.journal))


def parse_notes(text: str) -> Iterator[Archive]:
    """Runs that end at one commit share a note. Whatever is not a record is passed over."""
    ledger: list[str] = []
    found: list[Archive] = []
    for line in filter(None, text.split("\n")):
        if not line.startswith(DATA):
            ledger.append(line)
            continue
        try:
            data = json.loads(line)
            name = re.sub(r"[^\w.-]", "-", data["name"])  # it may be anybody's, and names files
            owner, at = str(data["owner"]), float(data["started_at"])
            journal, texts = list(map(dict, data["journal"])), dict(data["texts"])
            found.append(Archive(name, owner, at, journal, texts, ledger))
        except (ValueError, KeyError, TypeError):
            pass
        ledger = []
    if found:  # a reader of the note would take any further lines for part of the last ledger
        found[-1].ledger.extend(ledger)
    return iter(found)


def text_of(run: Run, id: BlobId) -> str | None:
    """None for a text that the notes leave out, or that `sdd clean` has removed."""
    if isinstance(run, ArchivedRun):
        return run.archive.texts.get(id)
    return run.blobs.get(id) if run.blobs.path(id).exists() else None


def briefs(run: Run) -> list[BlobId]:
    state = run.state
    judged = (p.loop.brief for passes in state.work.passes.values() for p in passes)
    filed = (blob for file, blob in state.files.items() if file.endswith("-brief.md"))
    own = state.started.brief.blob if state.started.brief else None
    return list(dict.fromkeys(filter(None, (own, *judged, *filed))))
