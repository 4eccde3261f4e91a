"""`sdd review`: gives the commits of the current branch the final review."""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.session.lifecycle import RunOutcome, load_runtime, run_flow, run_to_outcome
from sdd.app.session.resume import note_settings, with_kept_settings
from sdd.app.work.fork_point import fork_point
from sdd.config.flags import Flag
from sdd.config.settings import Config
from sdd.domain.errors import UsageError
from sdd.domain.facts import FixesAsked, Landed, Started
from sdd.domain.frozen import Commit, digest
from sdd.domain.plan_snapshot import Document
from sdd.domain.text import one_line, some_of
from sdd.domain.workflows import roles_of
from sdd.flows.branch_review import BRANCH, fix_branch, review_branch
from sdd.flows.final_review import FINAL
from sdd.git.repository import Repository
from sdd.git.status import WORKSPACES, WorkingTree
from sdd.store.paths import RunPaths
from sdd.store.run import LockedRun, Run, locked
from sdd.system.os_text import from_os

_MOST_MESSAGES = 200


@dataclass(frozen=True)
class _Change:
    base: Commit
    head: Commit
    branch: str | None

    @property
    def source(self) -> str:
        return self.branch or self.head[:7]

    @property
    def owner(self) -> str:
        """Another commit gets another run, so that no verdict outlives what it saw."""
        return f"review:{digest(self.base, self.head)}:{self.source}"


def review(
    caller: Caller,
    base: Annotated[
        str | None, Flag("What to compare with.  [default: default branch]", "REF")
    ] = None,
    fix: Annotated[bool, Flag("Fix what is found, on the branch sdd/review-<branch>.")] = False,
) -> RunOutcome:
    repository, change = caller.repository, _find_change(caller, base)
    config = caller.config(rules_at=change.base)  # a branch does not choose how it is judged
    known = _earlier_review(repository, change, config, fix)
    config = with_kept_settings(config, known)
    roles = roles_of("review") if fix else ("final-reviewer", "arbiter")
    runtime = load_runtime(caller, config, roles)
    if fix:
        repository.require_committer()
        if repository.git.commit_of("refs/heads/sdd"):
            raise UsageError("a branch named sdd is in the way of the fixes' branch; rename it")

    def work() -> None:
        state, options = run.state, config.run_options
        if not (state.finished or state.started.branch):
            note_settings(run, config, caller.warn)
            run_flow(caller, run, runtime, partial(review_branch, options=options, will_fix=fix))
        if fix and not state.started.branch and state.work.loop_of(FINAL).open:
            run.note("fixes", FixesAsked(branch=run.paths.branch))
        if not state.finished:
            note_settings(run, config, caller.warn)
            run_flow(caller, run, runtime, partial(fix_branch, options=options))

    with locked(known.paths if known else _claim(repository, change), known) as run:
        _begin(run, repository, change)
        return run_to_outcome(caller, run, config, work)


def _find_change(caller: Caller, base: str | None) -> _Change:
    repository, git = caller.repository, caller.repository.git
    status = asyncio.run(WorkingTree(repository.root, [WORKSPACES]).status())
    if not status.head:
        raise UsageError("there is nothing to review: this branch has no commit yet")
    change = _Change(fork_point(repository, base), status.head, repository.current_branch())
    unseen = (*status.changed, *status.untracked)
    if not (base or repository.default_branch()):
        raise UsageError("sdd cannot tell which is the default branch; name it with --base")
    if git.tree_of(change.base) == git.tree_of(change.head):
        remedy = "Switch to the branch, or name an earlier commit with --base."
        if unseen:
            remedy = f"Only commits are reviewed, so commit {some_of(unseen)} first."
        raise UsageError(
            f"there is nothing to review: {change.source} has no committed change since "
            f"{change.base[:7]}. {remedy}"
        )
    if unseen:
        caller.warn(f"the review will not see these uncommitted changes: {some_of(unseen)}")
    return change


def _earlier_review(
    repository: Repository, change: _Change, config: Config, fix: bool
) -> Run | None:
    """The run to go on with, or to repeat the verdict of."""
    index = repository.index
    runs = [Run(p) for p in reversed(index.all()) if p.owner == change.owner and index.is_here(p)]
    runs.sort(key=lambda run: not (run.entries and run.state.started.branch))
    return next((run for run in runs if _still_holds(run, config, fix)), None)


def _still_holds(run: Run, config: Config, fix: bool) -> bool:
    state = run.state
    if not (state.checks.choices or state.work.passes):
        return True
    has = with_kept_settings(config, run)
    if (has.checks, has.setup) != (state.checks.commands, state.checks.setup):
        return False
    if state.finished and has.model != state.configured.model:
        return False
    if fix:
        return True
    # A verdict on the fixes is none on this commit. A check's failure may be gone by now.
    failed_a_check = state.finished and state.work.loop_of(FINAL).open_from("check")
    return not (state.started.branch or failed_a_check)


def _claim(repository: Repository, change: _Change) -> RunPaths:
    def is_taken(paths: RunPaths) -> bool:
        branch = repository.git.commit_of(f"refs/heads/{paths.branch}")
        return paths.workspace.exists() or branch is not None

    index, stem = repository.index, f"review-{change.source[:40]}"
    return index.claim(change.owner, stem, is_taken, index.find(change.owner))


def _begin(run: LockedRun, repository: Repository, change: _Change) -> None:
    if not run.entries:
        repository.pin(run.paths.refs, change.head)
        messages = repository.git(
            *("log", "--no-show-signature", "--reverse", f"-{_MOST_MESSAGES}"),
            *("--format=commit %h%n%w(0,4,4)%B", f"{change.base}..{change.head}", "--"),
        )
        started = Started(
            workflow="review",
            source=one_line(change.source),
            base=change.base,
            user_branch=change.branch,
            brief=Document(file="commits.md", blob=run.blobs.put(from_os(messages))),
        )
        run.note("started", started)
    run.note(BRANCH / "landed", Landed(work_item=BRANCH, tip=change.head, checks=()))
