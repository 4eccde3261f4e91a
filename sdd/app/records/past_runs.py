"""The latest runs of a repository, for what they say about the next one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from sdd.git.command import GitError
from sdd.git.notes import read_archives
from sdd.git.repository import Repository
from sdd.store.archive import identity
from sdd.store.run import Run

_MOST_RUNS, _MOST_BYTES = 50, 4_000_000
"""So that a long history does not slow a start."""


def past_runs(repository: Repository, but: Run | None = None) -> Iterator[Run]:
    """Newest first, and then those that only the notes hold. Each is read when it is asked for."""
    seen = {identity(but)} if but else set()
    for read in islice(_readers(repository, but), _MOST_RUNS):
        # The notes may hold anything. A damaged record is reported when its own run is used.
        with suppress(Exception):
            if (run := read()).entries and identity(run) not in seen:
                seen.add(identity(run))
                yield run


def _readers(repository: Repository, but: Run | None) -> Iterator[Callable[[], Run]]:
    """A record that is too long for what is left of the limit is passed over."""
    index, room = repository.index, _MOST_BYTES
    local = {paths: paths.journal.stat() for paths in index.all() if paths.journal.exists()}
    for paths in sorted(local, key=lambda paths: local[paths].st_mtime, reverse=True):
        if local[paths].st_size <= room and not (but and paths == but.paths):
            room -= local[paths].st_size
            yield partial(Run, paths)
    with suppress(GitError):
        for archive in reversed(read_archives(repository.git, most_bytes=room)):
            yield partial(archive.open, index)
