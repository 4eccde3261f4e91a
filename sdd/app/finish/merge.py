"""Merges a run into one of the user's branches, which moves only once the result is checked."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from sdd.app.caller import Caller
from sdd.app.finish.commits import FinishCommits
from sdd.app.finish.outgoing import require_clean_commits
from sdd.app.finish.plan_ticks import commit_ticks
from sdd.app.finish.squash import Squasher, SquashMode, require_no_conflicts
from sdd.app.records.earlier_squashes import earlier_squashes
from sdd.app.records.find import all_records
from sdd.domain.errors import Declined, UsageError
from sdd.domain.facts import Squashed
from sdd.domain.frozen import Commit
from sdd.domain.steps import CheckoutSlot, CheckResults, RunChecks
from sdd.domain.text import count, one_line, some_of
from sdd.effects.checkouts.own_commits import merge_commit
from sdd.effects.checks.runner import CheckRunner
from sdd.effects.reporting import NoProgress
from sdd.git.checkout_change import CheckoutChange
from sdd.git.command import Git
from sdd.git.fast_forward import check_out, checkout_of, is_being_rebased, obstacles
from sdd.git.repository import Repository
from sdd.git.squash import contained, tree_on
from sdd.git.status import WorkingTree
from sdd.store.archive import is_discarded
from sdd.store.finish_record import heads_for
from sdd.store.run import LockedRun
from sdd.system.faults import fault_points

_OUTPUT_LINES = 30


@dataclass(frozen=True)
class Merger:
    caller: Caller
    commits: FinishCommits
    target: str
    squash: SquashMode | None = None
    title: str | None = None
    force: bool = False

    @property
    def repository(self) -> Repository:
        return self.caller.repository

    @property
    def run(self) -> LockedRun:
        return self.commits.run

    def merge(self, head: Commit, may_fail: Collection[str]) -> Commit:
        """Where the target ends up. On any failure, it and its checkout are as they were."""
        git = self.repository.git
        old = git.commit_of(f"refs/heads/{self.target}")
        self._require_no_rebase()
        # If it was merged by hand or by an interrupted command, only the checks are left to do.
        is_merged = bool(old and any(git.is_ancestor(c, old) for c in heads_for(self.run, head)))
        if not is_merged:
            # A killed merge may have written the run's files, so `_advance` looks at those.
            self._require_clean_checkout(git.changed_paths(self.run.state.base, head))
            if old:
                self._name_what_comes_along(old)
        diverged = old and not git.is_ancestor(old, head)
        if self.commits.config.tick_plan or (not is_merged and (self.squash or diverged)):
            self.repository.require_committer()
        with self.commits.fresh_pool():
            merged = self.caller.run(self._checked_merge(old, head, is_merged, may_fail))
        if merged != old:
            with fault_points("merge into the target"):
                self._advance(old, merged)
        return merged

    def _require_no_rebase(self) -> None:
        if is_being_rebased(self.repository, self.target):
            raise UsageError(f"{self.target} is being rebased; finish or abort that first")

    def _name_what_comes_along(self, old: Commit) -> None:
        """Raises UsageError if that includes work of another run that is not accepted."""
        base, git = self.run.state.started.base, self.repository.git
        known = [old, *earlier_squashes(self.repository, base, old)]

        def missing(commit: Commit, *more: Commit) -> int:
            return int(git("rev-list", "--count", commit, "--not", *known, *more, "--"))

        records = all_records(self.repository, discarded_too=True) if missing(base) else []
        under = [
            (run, shared)
            for run in records
            if run.state.work.landed and run.state.started.branch and not run.state.started.in_place
            for shared in contained(git, base, [run.state.tip])
            if missing(shared, run.state.started.base, run.state.base)
        ]
        for run, _ in under:
            is_accepted = run.state.finished and run.state.finished.accepted
            if not (self.force or (is_accepted and not is_discarded(run))):
                fault = "was discarded" if is_discarded(run) else "is not accepted"
                raise UsageError(
                    f"{self.run.paths.branch} builds on the run {run.paths.name}, which {fault}; "
                    "--force merges the work of both"
                )
            self.caller.warn(f"this also merges work of the run {run.paths.name}")
        if number := missing(base, *(shared for _, shared in under)):
            self.caller.warn(
                f"this also merges {count(number, 'commit')} from before the run, unreviewed"
            )

    def _require_clean_checkout(self, apart_from: Collection[str]) -> None:
        checkout = checkout_of(self.repository.git, self.target)
        changed = asyncio.run(WorkingTree(checkout).status()).changed if checkout else []
        if changed := sorted(set(changed).difference(apart_from)):
            raise UsageError(
                f"{self.target} has uncommitted changes ({one_line(', '.join(changed), 300)}); "
                "commit or stash them first. Nothing was changed."
            )

    async def _checked_merge(
        self, old: Commit | None, head: Commit, is_merged: bool, may_fail: Collection[str]
    ) -> Commit:
        squashed = None
        if old and is_merged:
            merged = old
            if self.squash and self.repository.git.is_ancestor(head, old):
                self.caller.warn(
                    f"{self.target} has the run's commits already, so none is squashed"
                )
        elif self.squash:
            squashed = await self._squashed(self.squash, old, head)
            merged = squashed.head
        else:
            merged = await self._merged(old, head)
        ticked = await commit_ticks(self.commits, merged, head)
        last = ticked.head if ticked else merged
        require_clean_commits(self.repository.git, last, [old] if old else [], "merged")
        checked = await self._check(last, may_fail)
        if squashed:
            for number, results in enumerate(checked):
                self.run.keep(f"squash/{last}/check-{number}", RunChecks.tag, last, results)
            passed = (run.command for results in checked for run in results.runs if run.passed)
            squashed = squashed.replace(passed=tuple(passed))
        self.commits.record(squashed, ticked)
        return last

    @property
    def _merge_message(self) -> str:
        title = one_line(self.run.state.plan.title, 100)
        summary = f"Merge {self.run.paths.branch}" + (f": {title}" if title else "")
        return self.commits.style.apply("chore", summary)

    async def _squashed(self, mode: SquashMode, old: Commit | None, head: Commit) -> Squashed:
        tip = old or self.run.state.started.base
        message = (mode == "task" and self.title) or self._merge_message
        squasher = Squasher(self.commits, head, [tip])
        squashed = await squasher.for_merge(mode, self.title, self.target, tip, message)
        if mode == "task" and not self.repository.git.commit_of(f"{squashed.head}^2"):
            self._warn_of_unused_title()
        return squashed

    async def _merged(self, old: Commit | None, head: Commit) -> Commit:
        if not old or self.repository.git.is_ancestor(old, head):
            self._warn_of_unused_title()
            return head
        message, branch = self.title or self._merge_message, self.run.paths.branch
        if earlier := earlier_squashes(self.repository, head, old):
            tree, conflicts = tree_on(self.repository.git, head, [old], earlier)
            require_no_conflicts(self.run, self.target, conflicts)
            return await self.commits.make(tree, [old, head], message)
        merged, trouble = await merge_commit(
            self.commits.pool[0], old, head, message, self.commits.setup
        )
        if merged is None:
            raise Declined(
                f"{branch} does not merge into {self.target}: {trouble}. Nothing "
                f"was changed. Run `git merge {branch}` yourself, then this again."
            )
        return merged

    def _warn_of_unused_title(self) -> None:
        if self.title:
            self.caller.warn("no merge commit is needed, so --title is not used")

    async def _check(self, commit: Commit, may_fail: Collection[str]) -> list[CheckResults]:
        state, config = self.run.state, self.commits.config
        pool, setup, checked = self.commits.pool, self.commits.setup, []
        acceptance = state.tasks.acceptance(state.tasks.completed)
        if not (checks := tuple(dict.fromkeys(state.checks.commands + config.checks + acceptance))):
            self.caller.warn("the run has no checks, so the result is merged unchecked")
        checker = CheckRunner(self.repository.git, pool, self.run.blobs)
        one_by_one: list[tuple[str, ...]] = [(check,) for check in checks]
        for commands in one_by_one or [()]:
            for check in commands:
                self.caller.warn(f"checking the result with `{check}`")
            step = RunChecks(
                commit=commit,
                commands=commands,
                slot=CheckoutSlot(setup=setup),
                exact=True,
                may_fail=tuple(may_fail),
            )
            checked.append(await checker.run(step, NoProgress()))
            for run in checked[-1].runs:
                failed = f"`{run.command}` {'times out' if run.code is None else 'fails'}"
                if not run.passed and run.command in may_fail:
                    self.caller.warn(f"{failed}, as it did on the run's branch")
                elif not run.passed:
                    tail = "\n".join(self.run.blobs.get(run.output).splitlines()[-_OUTPUT_LINES:])
                    said = f"{failed} on the merge with {self.target}. Nothing was changed."
                    raise Declined(f"{said}\n{tail}".strip())
        return checked

    def _advance(self, old: Commit | None, merged: Commit) -> None:
        git, ref = self.repository.git, f"refs/heads/{self.target}"
        if git.commit_of(ref) != old:
            raise Declined(f"{self.target} moved while the checks ran; run this again")
        self._require_no_rebase()
        if not (checkout := checkout_of(git, self.target)):
            git("update-ref", "-m", f"sdd: merge {self.run.paths.branch}", ref, merged, old or "")
            return
        change = CheckoutChange(checkout, old or self.repository.empty_tree(), merged)
        blocked = obstacles(change)
        self._require_clean_checkout(change.touched.keys() - {*blocked, *change.merged})
        if blocked:
            raise UsageError(
                f"the merge would overwrite your {some_of(blocked)}. Nothing was changed."
            )
        check_out(change)  # git's own merge leaves a checkout half-way if it is killed
        careful = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore")
        forward = Git(checkout).with_hooks(
            "merge", "-q", *careful, merged, timeout=self.commits.config.check_timeout
        )
        done = asyncio.run(forward)
        if git.commit_of(ref) != merged:
            raise UsageError(
                f"{self.target} did not move; run this again. git said: {done.output.strip()}"
            )
