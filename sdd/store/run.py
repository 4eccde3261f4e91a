"""A run's record: to read, or, under its lock, to add to."""

import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sdd.domain.errors import UsageError
from sdd.domain.facts import DocumentSaved, Fact
from sdd.domain.frozen import Frozen
from sdd.domain.state import State
from sdd.domain.text import one_line
from sdd.store import inbox
from sdd.store.blobs import Blobs, UnsavedBlobs
from sdd.store.journal import (
    Contents,
    Entry,
    JournalWriter,
    Record,
    damaged,
    read_journal,
    result_record,
)
from sdd.store.narration import Narrator
from sdd.store.paths import RunPaths
from sdd.store.workspace import Workspace
from sdd.system.faults import fault_points
from sdd.system.files import write_atomically
from sdd.system.secrets import mask, mask_model

F = TypeVar("F", bound=Fact)


class RunHeld(UsageError):
    pass


class Run:
    def __init__(self, place: RunPaths, contents: Contents | None = None) -> None:
        self.paths = place
        self.contents = contents or read_journal(place.journal)
        self.blobs = Blobs(place.folder / "blobs")
        self.workspace = Workspace(place.workspace, self.blobs)
        self.state = State()
        for entry in self.entries:
            try:
                self.state.apply(entry.fact, entry.at)
            except LookupError as error:  # a record that this one builds on is gone
                raise damaged(str(place.journal), f"the record {entry.key!r}") from error

    @property
    def entries(self) -> list[Entry]:
        return self.contents.entries

    def facts_of(self, kind: type[F]) -> list[F]:
        """Oldest first."""
        return [entry.fact for entry in self.entries if isinstance(entry.fact, kind)]

    def latest_first(self) -> Iterator[Fact]:
        return (entry.fact for entry in reversed(self.entries))

    def lines(self) -> list[str]:
        return [line for entry in self.entries for line in entry.lines]

    def lines_in_file(self) -> list[str]:
        """The ledger as `progress.md` has it, with blank lines."""
        return [line for entry in self.entries for line in entry.in_file]

    def holder(self) -> str | None:
        """The process that is working on the run, if one is."""
        note = _holder_note(self.paths)
        if not note.exists():
            return None
        pid, _, host = note.read_text().partition(" ")
        try:
            if host == socket.gethostname():
                os.kill(int(pid), 0)
        except ProcessLookupError:
            return None
        except PermissionError:
            pass
        return f"process {pid} on {host}"


class WritableRun(Run, ABC):
    def __init__(self, read: Run) -> None:
        vars(self).update(vars(read))  # takes over its fold, which is slow to make again

    @abstractmethod
    def note(self, key: str, fact: Fact) -> None: ...

    def note_numbered(self, name: str, fact: Fact) -> None:
        """For a fact that may recur: its place in the record makes its key a new one."""
        self.note(f"{name}-{len(self.entries)}", fact)


class LockedRun(WritableRun):
    def __init__(self, read: Run) -> None:
        super().__init__(read)
        self.listeners: list[Callable[[Entry], None]] = []
        self.inherited = len(self.entries)
        """How many entries were there before this process."""
        self.keys = {entry.key for entry in self.entries}
        self._before_next: list[tuple[str, Fact]] = []
        found = self.contents
        self._journal = JournalWriter(self.paths.journal, found.size, found.format, found.last_hash)

    def note(self, key: str, fact: Fact) -> None:
        if key not in self.keys:
            self.add(Entry.now(key, fact))

    def note_before_next(self, facts: list[tuple[str, Fact]]) -> None:
        """Records these only if more follows, so a command that does nothing leaves no trace."""
        self._before_next = facts

    def last_hash(self) -> str:
        return self._journal.last_hash()

    def add(self, entry: Entry) -> None:
        if not entry.is_imported:  # an imported ledger tells what came earlier
            waiting, self._before_next = self._before_next, []
            for key, fact in waiting:
                self.note(key, fact)
        entry = replace(entry, fact=mask_model(entry.fact))  # Temporal's come unmasked
        narrator = Narrator(self.state, self.blobs.get, (self.entries or [entry])[0].at)
        lines = [one_line(mask(line)) for line in narrator.lines(entry)]
        entry = replace(entry, lines=lines, chained=True)
        self._journal.append(entry.record())
        self.keys.add(entry.key)
        self.entries.append(entry)
        self.state.apply(entry.fact, entry.at)
        if entry.lines:
            with fault_points(f"ledger {entry.key}"):
                if self.workspace.ledger.exists() and len(self.entries) > 1:
                    self.workspace.append(entry.in_file)
                else:
                    self.rebuild_workspace()
        if isinstance(entry.fact, DocumentSaved):
            self.workspace.put(entry.fact.document)
        for listener in self.listeners:
            listener(entry)

    def take_messages(self) -> bool:
        """Moves the inbox's messages to the journal. Returns whether there were any."""
        # Until the plan is read they mean nothing, and on Temporal the workflow is the writer.
        waiting, before = inbox.waiting(self.paths), len(self.entries)
        for message in waiting:
            if self._takes_messages():
                self.note(message.key, message.fact)
            if message.key in self.keys:
                with fault_points(f"delete {message.key}"):
                    message.file.unlink()
        return len(self.entries) > before

    def _takes_messages(self) -> bool:
        if not self.entries or self.paths.temporal_file.exists():
            return False
        return not self.state.started.kind.has_tasks or bool(self.state.plan.text.blob)

    def keep(self, key: str, step: str, cache_key: str, result: Frozen) -> None:
        self.add_result(result_record(key, step, cache_key, result))

    def add_result(self, record: Record) -> None:
        self._journal.append(record)
        self.contents.add(record)

    def rebuild_workspace(self) -> None:
        self.workspace.rebuild(self.lines_in_file(), self.state.files)

    def close(self) -> None:
        self._journal.close()


class UnsavedRun(WritableRun):
    """Takes facts and texts as a locked run does, and keeps them in memory. For a dry run."""

    def __init__(self, read: Run) -> None:
        super().__init__(read)
        self.blobs = UnsavedBlobs(read.blobs.folder)

    def note(self, key: str, fact: Fact) -> None:
        self.entries.append(entry := Entry.now(key, fact))
        self.state.apply(fact, entry.at)

    def take(self, messages: list[inbox.InboxMessage]) -> None:
        recorded = {entry.key for entry in self.entries}
        for message in messages:
            if message.key not in recorded:
                self.note(message.key, message.fact)


@contextmanager
def locked(place: RunPaths, seen: Run | None = None) -> Iterator[LockedRun]:
    """`seen` saves reading the journal again, if nobody has written to it since."""
    from filelock import FileLock, Timeout  # slow to import, and `sdd status` never gets here

    lock, note = FileLock(place.folder / "lock", timeout=0), _holder_note(place)
    try:
        lock.acquire()
    except Timeout:
        holder = Run(place, Contents()).holder() or "another process"
        raise RunHeld(f"{holder} holds the run {place.name}; wait for it, or stop it") from None
    try:
        write_atomically(note, f"{os.getpid()} {socket.gethostname()}")
        size = place.journal.stat().st_size if place.journal.exists() else 0
        current = seen and seen.paths == place and seen.contents.size == size
        with closing(LockedRun(seen if seen and current else Run(place))) as run:
            if run.entries:
                run.rebuild_workspace()
                run.take_messages()
            yield run
    finally:
        note.unlink(missing_ok=True)
        lock.release()


def _holder_note(paths: RunPaths) -> Path:
    return paths.folder / "holder"
