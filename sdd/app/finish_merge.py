"""Merges a run into one of the user's branches, which moves only once the result is checked."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from sdd.app.archiving import checkout_of, clear_pool
from sdd.app.caller import Caller
from sdd.config.settings import Config
from sdd.domain.errors import Declined, UsageError
from sdd.domain.frozen import Commit
from sdd.domain.steps import CheckoutSlot, RunChecks
from sdd.domain.text import count, one_line
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checks.runner import CheckRunner
from sdd.effects.reporting import NoProgress
from sdd.effects.shell import Shell
from sdd.git.command import Git
from sdd.git.repository import Repository
from sdd.git.status import WorkingTree
from sdd.store.run import LockedRun

_OUTPUT_LINES = 30


@dataclass(frozen=True)
class Merger:
    caller: Caller
    run: LockedRun
    config: Config
    target: str

    @property
    def repository(self) -> Repository:
        return self.caller.repository

    def merge(self, head: Commit, may_fail: Collection[str]) -> Commit:
        """Where the target ends up. On any failure, it and its checkout are as they were."""
        git = self.repository.git
        old = git.commit_of(f"refs/heads/{self.target}")
        self._require_no_rebase()
        if old and git.is_ancestor(head, old):
            head = old  # merged by hand, which leaves only the checks to do
        else:
            self._require_clean_checkout()
            self._name_what_comes_along(old)
        if old and not git.is_ancestor(old, head):
            self.repository.require_committer()
        clear_pool(self.repository, self.run)
        try:
            merged = self.caller.run(self._checked_merge(old, head, may_fail))
        finally:
            clear_pool(self.repository, self.run)
        if merged != old:
            self._advance(old, merged)
        return merged

    def _require_no_rebase(self) -> None:
        """A branch that is being rebased is checked out nowhere, yet must not move."""
        home = self.repository.common_dir
        marks = (*home.glob("rebase-*/head-name"), *home.glob("worktrees/*/rebase-*/head-name"))
        if any(mark.read_text().strip() == f"refs/heads/{self.target}" for mark in marks):
            raise UsageError(f"{self.target} is being rebased; finish or abort that first")

    def _name_what_comes_along(self, old: Commit | None) -> None:
        earlier = f"{old}..{self.run.state.started.base}"
        if old and (number := int(self.repository.git("rev-list", "--count", earlier))):
            self.caller.warn(
                f"this also merges {count(number, 'commit')} from before the run, unreviewed"
            )

    def _require_clean_checkout(self) -> None:
        checkout = checkout_of(self.repository.git, self.target)
        if checkout and (changed := asyncio.run(WorkingTree(checkout).status()).changed):
            raise UsageError(
                f"{self.target} has uncommitted changes ({one_line(', '.join(changed), 300)}); "
                "commit or stash them first. Nothing was changed."
            )

    async def _checked_merge(
        self, old: Commit | None, head: Commit, may_fail: Collection[str]
    ) -> Commit:
        shell = Shell.for_run(self.config)
        pool = Pool(self.repository, self.run.paths, self.config, shell, self.run.state.started)
        setup = self.config.setup or self.run.state.setup
        merged: Commit | None = head
        if old and not self.repository.git.is_ancestor(old, head):
            title = one_line(self.run.state.outline.title, 100)
            message = f"Merge {self.run.paths.branch}" + (f": {title}" if title else "")
            merged, trouble = await pool[0].merge(old, head, message, setup)
        if merged is None:
            raise Declined(
                f"{self.run.paths.branch} does not merge into {self.target}: {trouble}. Nothing "
                f"was changed. Run `git merge {self.run.paths.branch}` yourself, then this again."
            )
        await self._check(merged, pool, setup, may_fail)
        return merged

    async def _check(
        self, commit: Commit, pool: Pool, setup: tuple[str, ...], may_fail: Collection[str]
    ) -> None:
        state, config = self.run.state, self.config
        if not (checks := tuple(dict.fromkeys(state.checks + config.checks))):
            self.caller.warn("the run has no checks, so the result is merged unchecked")
        elif missing := pool.shared.shell.sandbox.missing:
            self.caller.warn(missing)
        checker = CheckRunner(self.repository.git, pool, self.run.blobs)
        one_by_one: list[tuple[str, ...]] = [(check,) for check in checks]
        for commands in one_by_one or [()]:
            for check in commands:
                self.caller.warn(f"checking the result with `{check}`")
            step = RunChecks(
                commit=commit, commands=commands, site=CheckoutSlot(setup=setup), exact=True
            )
            for run in (await checker.run(step, NoProgress())).runs:
                failed = f"`{run.command}` {'times out' if run.code is None else 'fails'}"
                if not run.passed and run.command in may_fail:
                    self.caller.warn(f"{failed}, as it did on the run's branch")
                elif not run.passed:
                    tail = "\n".join(self.run.blobs.get(run.output).splitlines()[-_OUTPUT_LINES:])
                    said = f"{failed} on the merge with {self.target}. Nothing was changed."
                    raise Declined(f"{said}\n{tail}".strip())

    def _advance(self, old: Commit | None, merged: Commit) -> None:
        git, ref = self.repository.git, f"refs/heads/{self.target}"
        if git.commit_of(ref) != old:
            raise Declined(f"{self.target} moved while the checks ran; run this again")
        self._require_no_rebase()
        if not (checkout := checkout_of(git, self.target)):
            git("update-ref", "-m", f"sdd: merge {self.run.paths.branch}", ref, merged, old or "")
            return
        self._require_clean_checkout()
        careful = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore")
        forward = Git(checkout).with_hooks(
            "merge", "-q", *careful, merged, timeout=self.config.check_timeout
        )
        done = asyncio.run(forward)
        if git.commit_of(ref) != merged:
            raise UsageError(f"nothing was changed, because git said: {done.output.strip()}")
