"""Makes the client's journal, ledger, files, pins and branch what the local engine's would be."""

import json
from functools import cached_property

from sdd.domain.facts import Landed, Notice
from sdd.domain.frozen import digest
from sdd.effects.checkouts.pool import pool_folder
from sdd.engines.temporal import artifacts
from sdd.engines.temporal.artifacts import Artifacts
from sdd.engines.temporal.messages import Line, RecordPage, archive_of
from sdd.engines.temporal.remote_store import RemoteError, RemoteStore
from sdd.git.branches import ForeignCommits, RunBranch
from sdd.git.repository import Repository
from sdd.store.journal import Contents, Record
from sdd.store.run import LockedRun


class JournalSync:
    """Ignores duplicate records, so a client that reconnects can read from the start."""

    def __init__(
        self, run: LockedRun, repository: Repository, store: RemoteStore, workflow: str
    ) -> None:
        self._run, self._repository, self._store, self._workflow = run, repository, store, workflow
        self._keys = {entry.key for entry in run.entries}
        self.state, self.position = run.state, 0
        self.branch_was_moved = False

    async def take(self, page: RecordPage) -> None:
        if page.first > self.position:
            await self.take_archive()
        elif any(map(self._is_new, map(json.loads, page.lines))):
            await self._store.fetch(["*"])
        await self._apply_lines(page.first, page.lines)

    async def take_archive(self) -> None:
        await self._store.fetch(["*"])
        names = self._store.listed(archive_of(self._workflow))
        pages = sorted((int(name.rpartition("/")[2]), name) for name in names)
        read = sum(first <= self.position for first, _ in pages[1:])
        texts = await self._store.read([name for _, name in pages[read:]])
        for first, name in pages[read:]:
            await self._apply_lines(first, tuple(texts[name].decode().split("\n")))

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
        return RunBranch(repository, paths, self._run.state, pool_folder(repository, paths))

    async def _apply_lines(self, first: int, lines: tuple[Line, ...]) -> None:
        records = list(filter(self._is_new, map(json.loads, lines)))
        named, folder = Artifacts.of(records), self._run.paths.folder
        artifacts.save(folder, await self._store.read(artifacts.lacking(folder, named.files)))
        if first > self.position or artifacts.lacking(folder, named.blobs):
            raise RemoteError(
                "the remote lacks part of this run; give every worker the same --remote as the "
                "client, and leave refs/sdd/ there alone"
            )
        for record in filter(self._is_new, records):
            self._add(record)
        self.position = max(self.position, first + len(lines))

    def _is_new(self, record: Record) -> bool:
        if "step" in record:
            return (record["key"], record["cache_key"]) not in self._run.contents.results
        return record["key"] not in self._keys

    def _add(self, record: Record) -> None:
        if "step" in record:
            self._run.add_result(record)
            return
        (parsed := Contents()).add(record)
        [entry] = parsed.entries
        self._run.add(entry)
        self._keys.add(entry.key)
        if isinstance(entry.fact, Landed):
            self.align_branch()
