"""What the commands that work in the user's checkout share: finding, starting and ending a run."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sdd.cli.inputs import MAX_BYTES, decode, read_text
from sdd.cli.session import drive_locally, equip, reported
from sdd.domain.errors import UsageError
from sdd.domain.facts import Finished, Started, Workflow
from sdd.domain.model import Commit
from sdd.domain.outline import Document
from sdd.domain.roles import Role
from sdd.domain.text import one_line
from sdd.effects.checkout import foreign_memo
from sdd.effects.config import Config
from sdd.effects.git import nul_split
from sdd.effects.repository import Repository
from sdd.effects.tree import Tree
from sdd.flows.context import Context
from sdd.store.places import Place
from sdd.store.run import OpenRun, Run, locked
from sdd.system.files import write_atomically

_EARLIER_FILES = 30


def read_task(argument: str | None) -> str:
    """From the argument itself, from `@file`, or from stdin."""
    if argument == "-" or (argument is None and not sys.stdin.isatty()):
        return decode(sys.stdin.buffer.read(MAX_BYTES + 1), "the task on stdin").strip()
    if argument and argument.startswith("@"):
        return read_text(Path(argument[1:]), "task file").strip()
    return decode((argument or "").encode(errors="surrogateescape"), "the task").strip()


@dataclass(frozen=True)
class Request:
    workflow: Workflow
    identity: str
    """The same identity resumes the same run."""
    source: str
    text: str
    own_files: tuple[str, ...] = ()
    """Untracked files that are about the work, and no part of it."""
    base: Commit | None = None
    """By default, the checkout as it is."""

    @property
    def owner(self) -> str:
        return f"{self.workflow}:{self.identity}"


class Errand:
    def __init__(
        self, repository: Repository, config: Config, roles: Iterable[Role], as_json: bool
    ) -> None:
        self.repository, self._config, self._as_json = repository, config, as_json
        self._equipment = equip(config, roles, repository)

    def latest(self, request: Request) -> Run | None:
        place = self.repository.places.find(request.owner)
        return run if place and (run := Run(place)).entries else None

    def is_current(self, run: Run) -> bool:
        """Unfinished, or finished with the files just as they are now."""
        if not (finished := run.state.finished):
            return True
        return not self._changed(finished.head, self.snapshot(_foreign(run.place)))

    def snapshot(self, foreign: Iterable[str]) -> Commit:
        """The checkout as a commit. The index, the stash and the branches stay as they are."""
        tree = Tree(self.repository.root, list(foreign))
        scan = asyncio.run(tree.scan())
        if scan.head and not scan.dirty:
            return scan.head
        return tree.git.snapshot_commit(asyncio.run(tree.tree_id(scan)), scan.head, "Uncommitted")

    def pinned_snapshot(self, run: OpenRun) -> Commit:
        commit = self.snapshot(_foreign(run.place))
        self.repository.pin(run.place.refs, commit)
        return commit

    @contextmanager
    def open(self, request: Request, resume: Run | None) -> Iterator[OpenRun]:
        """Goes on with `resume`, or starts a run; on leaving, reports it and exits."""
        place = resume.place if resume else self._claim(request)
        with locked(place) as run:
            if not run.entries:
                self._start(run, request)
            with reported(run, self.repository, self._config, self._as_json):
                yield run

    def drive(self, run: OpenRun, flow: Callable[[Context], Awaitable[None]]) -> None:
        drive_locally(run, self.repository, self._equipment, flow)

    def conclude(self, run: OpenRun, flow: Callable[[Context], Awaitable[Finished]]) -> None:
        async def to_the_end(ctx: Context) -> None:
            finished = await flow(ctx)
            base = list(ctx.state.opened.values())[-1].base
            files = tuple(self._changed(base, finished.head))
            await ctx.note(f"finished-{ctx.state.endings}", finished.but(files=files))

        self.drive(run, to_the_end)

    def _claim(self, request: Request) -> Place:
        places, latest = self.repository.places, self.latest(request)
        stem = f"{request.workflow}-{one_line(request.source.removesuffix('.md'))[:32].lower()}"
        after = latest.place if latest else None
        return places.claim(request.owner, stem, lambda place: place.workspace.exists(), after)

    def _start(self, run: OpenRun, request: Request) -> None:
        write_atomically(foreign_memo(run.place), json.dumps(request.own_files))
        base = request.base or self.pinned_snapshot(run)
        file = "ticket.md" if request.workflow in ("ticket", "evaluate") else "task.md"
        started = Started(
            workflow=request.workflow,
            source=one_line(request.source, 80),
            base=base,
            in_place=True,
            user_branch=self.repository.current_branch(),
            brief=Document(file=file, blob=run.blobs.put(request.text)),
            earlier_changes="" if request.base else self._earlier_changes(base),
        )
        run.note("started", started)

    def _earlier_changes(self, snapshot: Commit) -> str:
        head = self.repository.git.commit_of("HEAD") or self.repository.empty_tree()
        paths = self._changed(head, snapshot)
        more = [f"and {len(paths) - _EARLIER_FILES} more"] * (len(paths) > _EARLIER_FILES)
        return "\n".join(f"- {path}" for path in (*paths[:_EARLIER_FILES], *more))

    def _changed(self, older: Commit, newer: Commit) -> list[str]:
        listed = self.repository.git("diff-tree", "-r", "-z", "--name-only", older, newer)
        return [one_line(path) for path in nul_split(listed)]


def _foreign(place: Place) -> list[str]:
    paths: list[str] = json.loads(foreign_memo(place).read_text())
    return paths


def require_text(text: str, what: str) -> str:
    if not text.strip():
        raise UsageError(f"the {what} is empty; say what is to be done")
    return text.strip()
