"""The latest runs of a repository, for what they say about the next one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from sdd.domain.errors import UsageError
from sdd.git.notes import read_archives
from sdd.git.repository import Repository
from sdd.store.archive import identity
from sdd.store.run import Run


def past_runs(repository: Repository) -> Iterator[Run]:
    """Newest first, and then those that only the notes hold. Each is read when it is asked for."""
    seen = set()
    for read in _readers(repository):
        with suppress(UsageError, OSError):  # a damaged journal is reported when its run is used
            if (run := read()).entries and identity(run) not in seen:
                seen.add(identity(run))
                yield run


def _readers(repository: Repository) -> Iterator[Callable[[], Run]]:
    index = repository.index
    local = [paths for paths in index.all() if paths.journal.exists()]
    for paths in sorted(local, key=lambda paths: paths.journal.stat().st_mtime, reverse=True):
        yield partial(Run, paths)
    for archive in reversed(read_archives(repository.git)):
        yield partial(archive.open, index)
