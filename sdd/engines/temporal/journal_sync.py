"""Makes the client's journal, ledger, files, pins and branch what the local engine's would be."""

from functools import cached_property

from sdd.domain.facts import Landed, Notice
from sdd.domain.frozen import digest
from sdd.engines.temporal import artifacts
from sdd.engines.temporal.artifacts import Artifacts
from sdd.engines.temporal.journal import records_in
from sdd.engines.temporal.messages import Line, RecordPage, archive_of
from sdd.engines.temporal.remote_store import RemoteError, RemoteStore
from sdd.git.branches import ForeignCommits, RunBranch
from sdd.git.repository import Repository
from sdd.store.journal import Entry, Record
from sdd.store.run import LockedRun

_INCOMPLETE = (
    "the remote lacks part of this run; give every worker the same --remote as the client, and "
    "leave refs/sdd/ there alone"
)


class JournalSync:
    """Ignores duplicate records, so a client that reconnects can read from the start."""

    def __init__(
        self, run: LockedRun, repository: Repository, store: RemoteStore, workflow: str, format: int
    ) -> None:
        self._run, self._repository, self._store, self._workflow = run, repository, store, workflow
        self._format = format
        self.state, self.position = run.state, 0
        self.branch_was_moved = False

    async def take(self, page: RecordPage) -> None:
        if page.first > self.position:
            await self.take_archive(page)
            return
        records = records_in(page.lines, self._format)
        if any(map(self._is_new, records)):
            await self._store.fetch(["*"])
        await self._apply(records)
        self.position = max(self.position, page.first + len(records))

    async def take_archive(self, last: RecordPage) -> None:
        """Takes the pages on the remote that it has not read, and then `last`."""
        await self._store.fetch(["*"])
        names = self._store.listed(archive_of(self._workflow))
        pages = sorted((int(name.rpartition("/")[2]), name) for name in names)
        read = sum(first <= self.position for first, _ in pages[1:])
        texts = await self._store.read([name for _, name in pages[read:]])
        unread = [(first, texts[name].decode().split("\n")) for first, name in pages[read:]]
        lines, position = list[Line](), self.position
        for first, page in (*unread, (last.first, last.lines)):
            if first > position:
                raise RemoteError(_INCOMPLETE)
            lines += page
            position = max(position, first + len(page))
        await self._apply(records_in(lines, self._format))
        self.position = position

    def align_branch(self) -> None:
        try:
            notices, self.branch_was_moved = self._branch.advance(), False
        except ForeignCommits:  # the workflow goes on regardless, so its records are still taken
            notices, self.branch_was_moved = [], True
        for text in notices:
            self._run.note(f"branch/notice-{digest(text)}", Notice(text=text))

    @cached_property
    def _branch(self) -> RunBranch:
        repository, paths = self._repository, self._run.paths
        return RunBranch(repository, paths, self._run.state)

    async def _apply(self, records: list[Record]) -> None:
        named, folder = Artifacts.of(filter(self._is_new, records)), self._run.paths.folder
        artifacts.save(folder, await self._store.read(artifacts.lacking(folder, named.files)))
        if artifacts.lacking(folder, named.blobs):
            raise RemoteError(_INCOMPLETE)
        for record in filter(self._is_new, records):
            self._add(record)

    def _is_new(self, record: Record) -> bool:
        if "step" in record:
            return (record["key"], record["cache_key"]) not in self._run.contents.results
        return record["key"] not in self._run.keys

    def _add(self, record: Record) -> None:
        if "step" in record:
            self._run.add_result(record)
            return
        entry = Entry.of(record)
        self._run.add(entry)
        if isinstance(entry.fact, Landed):
            self.align_branch()
