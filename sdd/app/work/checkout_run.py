"""Finds, starts and ends the runs that work in the user's checkout: `do`, `auto` and the rest."""

import asyncio
import json
import shlex
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from sdd.app.caller import Caller
from sdd.app.records.earlier_runs import broken_by_earlier_run, rejected_run
from sdd.app.session.lifecycle import RunOutcome, load_runtime, run_flow, run_to_outcome
from sdd.app.session.resume import note_settings, with_earlier_checks
from sdd.config.settings import Config
from sdd.domain.errors import Paused
from sdd.domain.facts import CheckoutEdited, Feedback, Finished, Started
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.plan_snapshot import Document
from sdd.domain.roles import Role
from sdd.domain.run_options import RunOptions
from sdd.domain.text import one_line
from sdd.domain.workflows import WorkflowName
from sdd.effects.checkouts.in_place.user_files import (
    WORKSPACES,
    UserFiles,
    excluded_paths,
    inputs_file,
)
from sdd.flows.checks import require_green
from sdd.flows.context import Context
from sdd.git.command import Git, nul_split
from sdd.git.ignore_rules import has_ignore_rules
from sdd.git.status import WorkingTree
from sdd.store.paths import RunPaths
from sdd.store.run import LockedRun, Run, locked
from sdd.system.files import write_atomically
from sdd.system.folders import is_within

_EARLIER_FILES = 30
_MOST_VERDICTS = 3


@dataclass(frozen=True)
class CheckoutRequest:
    workflow: WorkflowName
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

    def is_continuing(self, paths: RunPaths) -> bool:
        """Whether that run was of the same task, or of this ticket before it was edited."""
        other = paths.owner
        same_ticket = other.kind == self.workflow == "ticket" and other.path == self.source
        return same_ticket or (other == self.owner and other.kind == "do")


class CheckoutRun:
    def __init__(self, caller: Caller, config: Config, roles: Iterable[Role]) -> None:
        self._caller, self.repository, self._config = caller, caller.repository, config
        self._runtime = load_runtime(caller, config, roles)

    @property
    def options(self) -> RunOptions:
        return self._config.run_options

    def latest(self, request: CheckoutRequest) -> Run | None:
        paths = self.repository.index.find(request.owner)
        return run if paths and (run := Run(paths)).entries else None

    def is_current(self, run: Run) -> bool:
        """Unfinished with its work still there, or finished on the same files, checks and model."""
        now = self.snapshot(excluded_paths(run.paths))
        if finished := run.state.finished:
            had, has = run.state.configured, with_earlier_checks(self._config, run.state)
            same_settings = (had.checks, had.model) == (has.checks, has.model)
            return same_settings and not self._changed(finished.head, now)
        return set(self._work(run)) <= set(self._changed(_base(run), now))

    def feedback_fact(self, run: LockedRun, text: str) -> Feedback:
        head = base = self.pinned_snapshot(run)
        if work := self._work(run):
            base = _without(self.repository.git, head, work, _base(run))
            self.repository.pin(run.paths.refs, base)
        return Feedback(
            text=text, head=head, base=base, earlier_changes=self._earlier_changes(base, work)
        )

    def _work(self, run: Run) -> list[str]:
        """The files that the run has changed, with those of an attempt that was cut short."""
        if not (opened := next(reversed(run.state.work.opened.values()), None)):
            return []
        reply, cut_short = run.last_write(f"{opened.work_item}/")
        if cut_short:
            return self._changed(opened.base, self.snapshot(excluded_paths(run.paths)))
        return self._changed(opened.base, (reply or opened.start).head)

    def snapshot(self, excluded: Iterable[str]) -> Commit:
        """The checkout as a commit. The index, the stash and the branches stay as they are."""
        return asyncio.run(WorkingTree(self.repository.root, [WORKSPACES, *excluded]).as_commit())

    def pinned_snapshot(self, run: LockedRun) -> Commit:
        commit = self.snapshot(excluded_paths(run.paths))
        self.repository.pin(run.paths.refs, commit)
        return commit

    def start_or_resume(
        self, request: CheckoutRequest, resume: Run | None, work: Callable[[LockedRun], None]
    ) -> RunOutcome:
        """Does `work` in the run `resume`, or in a new one."""
        with locked(resume.paths if resume else self._claim(request)) as run:
            if not run.entries:
                self._start(run, request)
            self._config = with_earlier_checks(self._config, run.state)
            return run_to_outcome(self._caller, run, self._config, lambda: work(run))

    def run_flow(self, run: LockedRun, flow: Callable[[Context], Awaitable[None]]) -> None:
        note_settings(run, self._config, self._caller.warn)
        run_flow(self._caller, run, self._runtime, flow)

    def run_to_verdict(
        self, run: LockedRun, flow: Callable[[Context], Awaitable[Finished]]
    ) -> None:
        async def to_the_end(ctx: Context) -> None:
            finished = await self._judged_as_it_is(run, ctx, flow)
            if self._config.require_green:
                finished = require_green(finished, ctx.state)
            files = tuple(map(one_line, self._changed(_base(run), finished.head)))
            options = (*self._warnings(run, finished.head), *finished.options)
            await ctx.note(
                Key(f"finished-{ctx.state.commands.verdicts}"),
                finished.replace(files=files, options=options),
            )

        self.run_flow(run, to_the_end)

    def _warnings(self, run: Run, head: Commit) -> Iterator[str]:
        """Of what the work has done to files that the user had not committed."""
        base, ignored = _base(run), (UserFiles.read(run.paths) or UserFiles()).ignored
        if ignored and has_ignore_rules(self._changed(base, head)):
            listing = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")
            untracked = (path.rstrip("/") for path in nul_split(self.repository.git(*listing)))
            if exposed := [path for path in untracked if is_within(path, ignored)]:
                names = one_line(", ".join(exposed), 300)
                yield f"git no longer ignores {names}. Mend .gitignore before you commit."
        # Not HEAD itself, as the user may have committed some of the work since.
        fork = self.repository.git.maybe("merge-base", base, "HEAD")
        committed = fork or self.repository.empty_tree()
        gone = set(self._changed(committed, base)) - set(self._changed(committed, head))
        if paths := [path for path in self._changed(base, head) if path in gone]:
            command = shlex.join(("git", "restore", f"--source={base[:12]}", "--", *paths))
            yield f"The agent undid changes that you had not committed. Get them back: {command}"

    async def _judged_as_it_is(
        self, run: LockedRun, ctx: Context, flow: Callable[[Context], Awaitable[Finished]]
    ) -> Finished:
        """A pass holds for the files that the judge saw, which may have been edited since."""
        git = self.repository.git
        for _ in range(_MOST_VERDICTS):
            finished = await flow(ctx)
            if not finished.accepted:
                return finished
            now = await WorkingTree(self.repository.root, excluded_paths(run.paths)).as_commit()
            if not (changed := self._changed(finished.head, now)):
                return finished
            head = git.snapshot_commit(git.tree_of(now), _base(run), "The change")
            self.repository.pin(run.paths.refs, head)
            work_item, files = (
                next(reversed(run.state.work.opened)),
                tuple(map(one_line, changed[:20])),
            )
            edited = CheckoutEdited(work_item=work_item, head=head, files=files)
            await ctx.note(Key(work_item) / f"edited-{len(run.entries)}", edited)
        raise Paused(
            f"{one_line(', '.join(changed), 300)} changed again after the verdict. Stop what "
            "writes there, or have git ignore it, and run the same command."
        )

    def _claim(self, request: CheckoutRequest) -> RunPaths:
        index, latest = self.repository.index, self.latest(request)
        stem = f"{request.workflow}-{one_line(request.source.removesuffix('.md'))[:32].lower()}"
        after = latest.paths if latest else None
        return index.claim(request.owner, stem, lambda paths: paths.workspace.exists(), after)

    def _start(self, run: LockedRun, request: CheckoutRequest) -> None:
        write_atomically(inputs_file(run.paths), json.dumps(request.own_files))
        status = asyncio.run(WorkingTree(self.repository.root, [WORKSPACES]).status())
        UserFiles.survey(self.repository.root, status, request.own_files).write(run.paths)
        now = base = request.base or self.pinned_snapshot(run)
        work: list[str] = []
        # Rejected work on this very task is judged with the new attempt, and is not its base.
        earlier = rejected_run(self.repository, run.paths, request.is_continuing)
        if earlier and not request.base and (work := self._work(earlier)):
            base = _without(self.repository.git, now, work, _base(earlier))
            self.repository.pin(run.paths.refs, base)
        file = "ticket.md" if request.workflow in ("ticket", "evaluate") else "task.md"
        started = Started(
            workflow=request.workflow,
            source=one_line(request.source, 80),
            base=base,
            in_place=True,
            user_branch=self.repository.current_branch(),
            brief=Document(file=file, blob=run.blobs.put(request.text)),
            earlier_changes="" if request.base else self._earlier_changes(base, work),
            required=broken_by_earlier_run(self.repository, run.paths, now),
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
    return next(reversed(run.state.work.opened.values()), run.state.started).base


def _without(git: Git, commit: Commit, paths: list[str], base: Commit) -> Commit:
    """`commit`, but with these paths as they are in `base`."""
    return git.snapshot_commit(
        git.tree_with(commit, paths, base), commit, "Without the task's work"
    )
