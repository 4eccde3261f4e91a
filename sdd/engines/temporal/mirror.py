"""Makes the client's journal, ledger, files, pins and branch what the local engine's would be."""

import json
from functools import cached_property

from sdd.domain.facts import Landed, Notice
from sdd.domain.model import digest
from sdd.effects.branches import RunBranch
from sdd.effects.checkouts.pool import pool_folder
from sdd.effects.repository import Repository
from sdd.engines.temporal import cargo
from sdd.engines.temporal.cargo import Cargo
from sdd.engines.temporal.depot import Depot, RemoteError
from sdd.engines.temporal.messages import Line, News, archive_of
from sdd.store.journal import Contents, Record
from sdd.store.run import OpenRun


class Mirror:
    """It may be shown a record twice, so a client that comes back simply reads from the start."""

    def __init__(self, run: OpenRun, repository: Repository, depot: Depot, workflow: str) -> None:
        self._run, self._repository, self._depot, self._workflow = run, repository, depot, workflow
        self._keys = {entry.key for entry in run.entries}
        self.state, self.position = run.state, 0

    async def take(self, news: News) -> None:
        if news.first > self.position:
            await self.take_archive()
        elif any(map(self._is_new, map(json.loads, news.lines))):
            await self._depot.fetch(["*"])
        await self._take(news.first, news.lines)

    async def take_archive(self) -> None:
        await self._depot.fetch(["*"])
        names = self._depot.listed(archive_of(self._workflow))
        pages = sorted((int(name.rpartition("/")[2]), name) for name in names)
        read = sum(first <= self.position for first, _ in pages[1:])
        texts = await self._depot.read([name for _, name in pages[read:]])
        for first, name in pages[read:]:
            await self._take(first, tuple(texts[name].decode().split("\n")))

    def align_branch(self) -> None:
        for text in self._branch.advance(self._run.state.tip):
            self._run.note(f"branch/notice-{digest(text)}", Notice(text=text))

    @cached_property
    def _branch(self) -> RunBranch:
        repository, place = self._repository, self._run.place
        return RunBranch(repository, place, self._run.state, pool_folder(repository, place))

    async def _take(self, first: int, lines: tuple[Line, ...]) -> None:
        records = list(filter(self._is_new, map(json.loads, lines)))
        named, folder = Cargo.of(records), self._run.place.folder
        cargo.unload(folder, await self._depot.read(cargo.lacking(folder, named.files)))
        if first > self.position or cargo.lacking(folder, named.blobs):
            raise RemoteError(
                "the remote lacks part of this run; give every worker the same --remote as the "
                "client, and leave refs/sdd/ there alone"
            )
        for record in filter(self._is_new, records):
            self._add(record)
        self.position = max(self.position, first + len(lines))

    def _is_new(self, record: Record) -> bool:
        if "step" in record:
            return (record["key"], record["essence"]) not in self._run.contents.results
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
