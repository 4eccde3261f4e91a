"""What the commands that work in the user's checkout share: finding, starting and ending a run."""

import asyncio
import json
import shlex
import sys
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sdd.cli.earlier_runs import broken_by_earlier_run, rejected_run
from sdd.cli.inputs import MAX_BYTES, decode, read_text
from sdd.cli.resuming import note_settings, with_earlier_checks
from sdd.cli.session import drive_locally, equip, reported
from sdd.domain.errors import Paused, UsageError
from sdd.domain.facts import CheckoutEdited, Feedback, Finished, Started, Workflow
from sdd.domain.model import Commit
from sdd.domain.outline import Document
from sdd.domain.roles import Role
from sdd.domain.terms import Terms
from sdd.domain.text import one_line
from sdd.effects.checkouts.git_rules import has_ignore_rules
from sdd.effects.checkouts.user_files import WORKSPACES, UserFiles, foreign_files, foreign_memo
from sdd.effects.config import Config
from sdd.effects.git import Git, nul_split
from sdd.effects.repository import Repository
from sdd.effects.tree import Tree
from sdd.flows.checks import held_to_green
from sdd.flows.context import Context
from sdd.store.places import Place
from sdd.store.run import OpenRun, Run, locked
from sdd.system.files import write_atomically
from sdd.system.folders import is_within

_EARLIER_FILES = 30
_MOST_VERDICTS = 3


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

    def is_continuing(self, place: Place) -> bool:
        """Whether that run was of the same task, or of this ticket before it was edited."""
        kind, _, rest = place.owner.partition(":")
        same_ticket = kind == self.workflow == "ticket" and rest.partition(":")[2] == self.source
        return same_ticket or (place.owner == self.owner and kind == "do")


class Errand:
    def __init__(
        self, repository: Repository, config: Config, roles: Iterable[Role], as_json: bool
    ) -> None:
        self.repository, self._config, self._as_json = repository, config, as_json
        self._equipment = equip(config, roles, repository)

    @property
    def terms(self) -> Terms:
        return self._config.terms

    def latest(self, request: Request) -> Run | None:
        place = self.repository.places.find(request.owner)
        return run if place and (run := Run(place)).entries else None

    def is_current(self, run: Run) -> bool:
        """Unfinished with its work still there, or finished on these very files and terms."""
        now = self.snapshot(foreign_files(run.place))
        if finished := run.state.finished:
            had, has = run.state.configured, with_earlier_checks(self._config, run.state)
            same_terms = (had.checks, had.model) == (has.checks, has.model)
            return same_terms and not self._changed(finished.head, now)
        return set(self._work(run)) <= set(self._changed(_base(run), now))

    def reopening(self, run: OpenRun, text: str) -> Feedback:
        head = base = self.pinned_snapshot(run)
        if work := self._work(run):
            base = _without(self.repository.git, head, work, _base(run))
            self.repository.pin(run.place.refs, base)
        return Feedback(
            text=text, head=head, base=base, earlier_changes=self._earlier_changes(base, work)
        )

    def _work(self, run: Run) -> list[str]:
        """The files that the run has changed, with those of an attempt that was cut short."""
        if not (opened := next(reversed(run.state.opened.values()), None)):
            return []
        reply, cut_short = run.last_write(f"{opened.subject}/")
        if cut_short:
            return self._changed(opened.base, self.snapshot(foreign_files(run.place)))
        return self._changed(opened.base, (reply or opened.start).head)

    def snapshot(self, foreign: Iterable[str]) -> Commit:
        """The checkout as a commit. The index, the stash and the branches stay as they are."""
        return asyncio.run(Tree(self.repository.root, [WORKSPACES, *foreign]).as_commit())

    def pinned_snapshot(self, run: OpenRun) -> Commit:
        commit = self.snapshot(foreign_files(run.place))
        self.repository.pin(run.place.refs, commit)
        return commit

    @contextmanager
    def open(self, request: Request, resume: Run | None) -> Iterator[OpenRun]:
        """Goes on with `resume`, or starts a run; on leaving, reports it and exits."""
        place = resume.place if resume else self._claim(request)
        with locked(place) as run:
            if not run.entries:
                self._start(run, request)
            self._config = with_earlier_checks(self._config, run.state)
            with reported(run, self.repository, self._config, self._as_json):
                yield run

    def drive(self, run: OpenRun, flow: Callable[[Context], Awaitable[None]]) -> None:
        note_settings(run, self._config)
        drive_locally(run, self.repository, self._equipment, flow)

    def conclude(self, run: OpenRun, flow: Callable[[Context], Awaitable[Finished]]) -> None:
        async def to_the_end(ctx: Context) -> None:
            finished = await self._judged_as_it_is(run, ctx, flow)
            if self._config.require_green:
                finished = held_to_green(finished, ctx.state)
            files = tuple(map(one_line, self._changed(_base(run), finished.head)))
            options = (*self._warnings(run, finished.head), *finished.options)
            await ctx.note(
                f"finished-{ctx.state.endings}", finished.but(files=files, options=options)
            )

        self.drive(run, to_the_end)

    def _warnings(self, run: Run, head: Commit) -> Iterator[str]:
        """Of what the work has done to files that the user had not committed."""
        base, ignored = _base(run), (UserFiles.read(run.place) or UserFiles()).ignored
        if ignored and has_ignore_rules(self._changed(base, head)):
            listing = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")
            untracked = (path.rstrip("/") for path in nul_split(self.repository.git(*listing)))
            if exposed := [path for path in untracked if is_within(path, ignored)]:
                names = one_line(", ".join(exposed), 300)
                yield f"git no longer ignores {names}. Mend .gitignore before you commit."
        committed = self.repository.git.commit_of("HEAD") or self.repository.empty_tree()
        gone = set(self._changed(committed, base)) - set(self._changed(committed, head))
        if paths := [path for path in self._changed(base, head) if path in gone]:
            command = shlex.join(("git", "restore", f"--source={base[:12]}", "--", *paths))
            yield f"The agent undid changes that you had not committed. Get them back: {command}"

    async def _judged_as_it_is(
        self, run: OpenRun, ctx: Context, flow: Callable[[Context], Awaitable[Finished]]
    ) -> Finished:
        """A pass holds for the files that the judge saw, which may have been edited since."""
        git = self.repository.git
        for _ in range(_MOST_VERDICTS):
            finished = await flow(ctx)
            if not finished.accepted:
                return finished
            now = await Tree(self.repository.root, foreign_files(run.place)).as_commit()
            if not (changed := self._changed(finished.head, now)):
                return finished
            head = git.snapshot_commit(git.tree_of(now), _base(run), "The change")
            self.repository.pin(run.place.refs, head)
            subject, files = next(reversed(run.state.opened)), tuple(map(one_line, changed[:20]))
            edited = CheckoutEdited(subject=subject, head=head, files=files)
            await ctx.note(f"{subject}/edited-{len(run.entries)}", edited)
        raise Paused(
            f"{one_line(', '.join(changed), 300)} changed again after the verdict. Stop what "
            "writes there, or have git ignore it, and run the same command."
        )

    def _claim(self, request: Request) -> Place:
        places, latest = self.repository.places, self.latest(request)
        stem = f"{request.workflow}-{one_line(request.source.removesuffix('.md'))[:32].lower()}"
        after = latest.place if latest else None
        return places.claim(request.owner, stem, lambda place: place.workspace.exists(), after)

    def _start(self, run: OpenRun, request: Request) -> None:
        write_atomically(foreign_memo(run.place), json.dumps(request.own_files))
        scan = asyncio.run(Tree(self.repository.root, [WORKSPACES]).scan())
        UserFiles.survey(self.repository.root, scan, request.own_files).write(run.place)
        now = base = request.base or self.pinned_snapshot(run)
        work: list[str] = []
        # Rejected work on this very task is judged with the new attempt, and is not its base.
        earlier = rejected_run(self.repository, run.place, request.is_continuing)
        if earlier and not request.base and (work := self._work(earlier)):
            base = _without(self.repository.git, now, work, _base(earlier))
            self.repository.pin(run.place.refs, base)
        file = "ticket.md" if request.workflow in ("ticket", "evaluate") else "task.md"
        started = Started(
            workflow=request.workflow,
            source=one_line(request.source, 80),
            base=base,
            in_place=True,
            user_branch=self.repository.current_branch(),
            brief=Document(file=file, blob=run.blobs.put(request.text)),
            earlier_changes="" if request.base else self._earlier_changes(base, work),
            required=broken_by_earlier_run(self.repository, run.place, now),
        )
        run.note("started", started)

    def _earlier_changes(self, snapshot: Commit, but: Collection[str] = ()) -> str:
        head = self.repository.git.commit_of("HEAD") or self.repository.empty_tree()
        paths = [one_line(path) for path in self._changed(head, snapshot) if path not in but]
        more = [f"and {len(paths) - _EARLIER_FILES} more"] * (len(paths) > _EARLIER_FILES)
        return "\n".join(f"- {path}" for path in (*paths[:_EARLIER_FILES], *more))

    def _changed(self, older: Commit, newer: Commit) -> list[str]:
        return self.repository.git.changed_paths(older, newer)


def _base(run: Run) -> Commit:
    """What the run's latest work is a change to."""
    return next(reversed(run.state.opened.values()), run.state.started).base


def _without(git: Git, commit: Commit, paths: list[str], base: Commit) -> Commit:
    """`commit`, but with these paths as they are in `base`."""
    return git.snapshot_commit(
        git.tree_with(commit, paths, base), commit, "Without the task's work"
    )


def require_text(text: str, what: str) -> str:
    if not text.strip():
        raise UsageError(f"the {what} is empty; say what is to be done")
    return text.strip()
