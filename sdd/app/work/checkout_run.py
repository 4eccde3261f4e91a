"""Finds and starts the runs that begin with a snapshot of the checkout: `do` and the rest."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from sdd.app.caller import Caller
from sdd.app.records.earlier_runs import (
    applied_files,
    base_of,
    last_applied,
    rejected_run,
    was_merged_by_hand,
)
from sdd.app.records.old_checkouts import take_over_checkout
from sdd.app.session.lifecycle import RunOutcome, load_runtime, run_flow, run_to_outcome
from sdd.app.session.resume import note_settings, with_kept_settings
from sdd.app.work.delivery import Delivery
from sdd.config.settings import Config
from sdd.domain.facts import Applied, Feedback, Finished, Started
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.plan_snapshot import Document
from sdd.domain.roles import Role
from sdd.domain.run_options import RunOptions
from sdd.domain.text import one_line, some_of
from sdd.domain.workflows import WORKFLOWS, WorkflowName
from sdd.flows.context import Context
from sdd.git.repository import Repository
from sdd.git.snapshot import snapshot
from sdd.store.paths import RunPaths
from sdd.store.run import LockedRun, Run, locked
from sdd.system.secrets import mask

_EARLIER_FILES = 30


@dataclass(frozen=True)
class CheckoutRequest:
    workflow: WorkflowName
    identity: str
    """The same identity resumes the same run."""
    source: str
    text: str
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


def latest_run(repository: Repository, request: CheckoutRequest) -> Run | None:
    paths = repository.index.find(request.owner)
    return run if paths and (run := Run(paths)).entries else None


class CheckoutRun:
    def __init__(
        self, caller: Caller, config: Config, roles: Iterable[Role], inputs: tuple[str, ...] = ()
    ) -> None:
        """`inputs` are the files that are about the work and no part of it, such as a ticket."""
        self._caller, self.repository, self._config = caller, caller.repository, config
        self._roles, self._inputs = tuple(roles), inputs
        self._git = self.repository.git

    @property
    def options(self) -> RunOptions:
        return self._config.run_options

    def config_for(self, run: Run | None) -> Config:
        return with_kept_settings(self._config, run)

    def latest(self, request: CheckoutRequest) -> Run | None:
        return latest_run(self.repository, request)

    def is_current(self, run: Run) -> bool:
        """Whether to go on with the run, or to repeat its verdict, and not to start anew."""
        state, applied = run.state, last_applied(run)
        if not self._git.commit_of(applied.checkout):  # its refs were deleted and pruned
            return False
        if was_merged_by_hand(self._git, run):
            return False
        is_unchanged = not self._git.changed_paths(applied.checkout, self.snapshot)
        if state.finished:
            had, has = state.configured, self.config_for(run)
            return is_unchanged and (had.checks, had.model) == (has.checks, has.model)
        if not (state.work.opened or state.draft):  # a new snapshot costs nothing yet
            return is_unchanged
        return self.still_has_work(run)

    def still_has_work(self, run: Run) -> bool:
        """False if the user has thrown away what was applied."""
        changed = self._git.changed_paths(base_of(run), self.snapshot)
        return set(applied_files(self._git, run)) <= set(changed)

    def note_feedback(self, run: LockedRun, text: str) -> None:
        """The next attempt goes on from the checkout, unless the last one never got there."""
        state, work = run.state, list[str]()
        if state.work.opened and not (state.finished or was_merged_by_hand(self._git, run)):
            head, base = state.work.loop_of(next(reversed(state.work.opened))).head, base_of(run)
        else:
            head = self.pinned(run, self.snapshot)
            work = applied_files(self._git, run)
            base = self._without(run, head, work, base_of(run))
            run.note_numbered("applied", Applied(head=head, checkout=head))
        earlier = self._earlier_changes(base, work)
        feedback = Feedback(text=text, head=head, base=base, earlier_changes=earlier)
        run.note(f"feedback-{len(state.feedback) + 1}", feedback)

    @cached_property
    def snapshot(self) -> Commit:
        """The checkout as this command found it."""
        return self.new_snapshot()

    def new_snapshot(self) -> Commit:
        return asyncio.run(snapshot(self.repository.root, self._inputs))

    def pinned(self, run: Run, commit: Commit) -> Commit:
        self.repository.pin(run.paths.refs, commit)
        return commit

    def start_or_resume(
        self, request: CheckoutRequest, resume: Run | None, work: Callable[[LockedRun], None]
    ) -> RunOutcome:
        """Does `work` in the run `resume`, or in a new one."""
        self._config = self.config_for(resume)
        self._runtime = load_runtime(self._caller, self._config, self._roles)
        with locked(resume.paths if resume else self._claim(request)) as run:
            if not run.entries:
                self._start(run, request)
            take_over_checkout(self.repository, run)
            if run.state.work.opened and not run.state.finished:
                self._warn_of_unseen(run)
            return run_to_outcome(self._caller, run, self._config, lambda: work(run))

    def run_flow(self, run: LockedRun, flow: Callable[[Context], Awaitable[None]]) -> None:
        note_settings(run, self._config, self._caller.warn)
        run_flow(self._caller, run, self._runtime, flow)

    def run_to_verdict(
        self, run: LockedRun, flow: Callable[[Context], Awaitable[Finished]]
    ) -> None:
        async def to_the_end(ctx: Context) -> None:
            finished = await flow(ctx)
            finished = await Delivery(self.repository, run, self._inputs).deliver(finished)
            await ctx.note(Key(f"finished-{ctx.state.commands.verdicts}"), finished)

        self.run_flow(run, to_the_end)

    def _warn_of_unseen(self, run: Run) -> None:
        if changed := self._git.changed_paths(last_applied(run).checkout, self.snapshot):
            self._caller.warn(
                f"the run goes on from its snapshot, so its agents do not see the changes to "
                f"{some_of(changed)}; to start anew, `sdd finish {run.paths.name} --discard` first"
            )

    def _claim(self, request: CheckoutRequest) -> RunPaths:
        index, latest = self.repository.index, self.latest(request)
        words = one_line(mask(request.source).removesuffix(".md"))
        stem = f"{request.workflow}-{words[:32].lower()}"
        after = latest.paths if latest else None

        def is_taken(paths: RunPaths) -> bool:
            return paths.workspace.exists() or bool(
                self._git.commit_of(f"refs/heads/{paths.branch}")
            )

        return index.claim(request.owner, stem, is_taken, after)

    def _start(self, run: LockedRun, request: CheckoutRequest) -> None:
        now = self.pinned(run, self.snapshot)
        # Rejected work on this very task is judged with the new attempt, and is not its base.
        earlier = rejected_run(self.repository, run.paths, request.is_continuing)
        work = applied_files(self._git, earlier) if earlier else []
        base = request.base or (self._without(run, now, work, base_of(earlier)) if earlier else now)
        file = f"{WORKFLOWS[request.workflow].given}.md"
        started = Started(
            workflow=request.workflow,
            source=one_line(mask(request.source), 80),
            base=base,
            snapshot=now,
            inputs=self._inputs,
            user_branch=self.repository.current_branch(),
            brief=Document(file=file, blob=run.blobs.put(request.text)),
            earlier_changes="" if request.base else self._earlier_changes(base, work),
        )
        run.note("started", started)

    def _earlier_changes(self, snapshot: Commit, but: Collection[str] = ()) -> str:
        head = self._git.commit_of("HEAD") or self.repository.empty_tree()
        paths = [one_line(p) for p in self._git.changed_paths(head, snapshot) if p not in but]
        if len(paths) > _EARLIER_FILES:
            paths[_EARLIER_FILES:] = [f"and {len(paths) - _EARLIER_FILES} more"]
        return "\n".join(f"- {path}" for path in paths)

    def _without(self, run: Run, commit: Commit, paths: list[str], base: Commit) -> Commit:
        """`commit`, but with these paths as they are in `base`."""
        if not paths:
            return commit
        files = self._git.tree_with(commit, paths, base)
        return self.pinned(run, self._git.snapshot_commit(files, commit, "Without the task's work"))
