"""Merges a run into one of the user's branches, which moves only once the result is checked."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass

from sdd.domain.errors import Declined, UsageError
from sdd.domain.model import Commit
from sdd.domain.roles import RUN_ROLES
from sdd.domain.steps import RunChecks, Site
from sdd.domain.text import count, one_line
from sdd.effects.books import Silence
from sdd.effects.cast import Cast
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checks.runner import Checker
from sdd.effects.config import Config
from sdd.effects.git import Git
from sdd.effects.repository import Repository
from sdd.effects.retire import checkout_of, clear_worktrees
from sdd.effects.shell import Shell
from sdd.effects.tree import Tree
from sdd.store.run import OpenRun

_OUTPUT_LINES = 30


@dataclass(frozen=True)
class Merger:
    repository: Repository
    run: OpenRun
    config: Config
    target: str
    say: Callable[[str], None]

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
        clear_worktrees(self.repository, self.run)
        try:
            merged = asyncio.run(self._checked_merge(old, head, may_fail))
        finally:
            clear_worktrees(self.repository, self.run)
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
            self.say(f"this also merges {count(number, 'commit')} from before the run, unreviewed")

    def _require_clean_checkout(self) -> None:
        checkout = checkout_of(self.repository.git, self.target)
        if checkout and (changed := asyncio.run(Tree(checkout).scan()).changed):
            raise UsageError(
                f"{self.target} has uncommitted changes ({one_line(', '.join(changed), 300)}); "
                "commit or stash them first. Nothing was changed."
            )

    async def _checked_merge(
        self, old: Commit | None, head: Commit, may_fail: Collection[str]
    ) -> Commit:
        shell = Shell(self.config, Cast(self.config, RUN_ROLES).find_sandbox())
        pool = Pool(self.repository, self.run.place, self.config, shell, self.run.state.started)
        setup = self.config.setup or self.run.state.setup
        merged: Commit | None = head
        if old and not self.repository.git.is_ancestor(old, head):
            title = one_line(self.run.state.outline.title, 100)
            message = f"Merge {self.run.place.branch}" + (f": {title}" if title else "")
            merged, trouble = await pool[0].merge(old, head, message, setup)
        if merged is None:
            raise Declined(
                f"{self.run.place.branch} does not merge into {self.target}: {trouble}. Nothing "
                f"was changed. Run `git merge {self.run.place.branch}` yourself, then this again."
            )
        await self._check(merged, pool, setup, may_fail)
        return merged

    async def _check(
        self, commit: Commit, pool: Pool, setup: tuple[str, ...], may_fail: Collection[str]
    ) -> None:
        state, config = self.run.state, self.config
        if not (checks := tuple(dict.fromkeys(state.checks + config.checks))):
            self.say("the run has no checks, so the result is merged unchecked")
        elif missing := pool.shared.shell.sandbox.missing:
            self.say(missing)
        checker = Checker(self.repository.git, pool, self.run.blobs)
        one_by_one: list[tuple[str, ...]] = [(check,) for check in checks]
        for commands in one_by_one or [()]:
            for check in commands:
                self.say(f"checking the result with `{check}`")
            step = RunChecks(commit=commit, commands=commands, site=Site(setup=setup), exact=True)
            for run in (await checker.run(step, Silence())).runs:
                failed = f"`{run.command}` {'times out' if run.code is None else 'fails'}"
                if not run.passed and run.command in may_fail:
                    self.say(f"{failed}, as it did on the run's branch")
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
            git("update-ref", "-m", f"sdd: merge {self.run.place.branch}", ref, merged, old or "")
            return
        self._require_clean_checkout()
        careful = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore")
        forward = Git(checkout).with_hooks(
            "merge", "-q", *careful, merged, timeout=self.config.check_timeout
        )
        done = asyncio.run(forward)
        if git.commit_of(ref) != merged:
            raise UsageError(f"nothing was changed, because git said: {done.output.strip()}")
