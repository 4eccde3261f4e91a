"""Applies a run's work to the user's checkout, uncommitted, and says what to know about it."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from sdd.app.records.earlier_runs import base_of, last_applied
from sdd.config.rule_files import record_edits
from sdd.domain.errors import Paused
from sdd.domain.facts import Applied, Finished, HeldUp
from sdd.domain.frozen import Commit
from sdd.domain.text import one_line, some_of
from sdd.effects.checkouts.setup.dependencies import install_advice
from sdd.git.checkout_change import CheckoutChange
from sdd.git.command import nul_split
from sdd.git.ignore_rules import has_ignore_rules, ignored_at
from sdd.git.repository import Repository
from sdd.git.snapshot import snapshot
from sdd.git.status import WorkingTree
from sdd.store.run import LockedRun


@dataclass(frozen=True)
class Delivery:
    repository: Repository
    run: LockedRun
    inputs: tuple[str, ...]

    async def deliver(self, finished: Finished) -> Finished:
        """Raises Paused, and changes no file, if the work conflicts with the user's changes."""
        repository, run, head = self.repository, self.run, finished.head
        held = last_applied(run).head
        change = CheckoutChange(repository.root, held, head)
        if conflicts := change.conflicts + change.links:
            raise self._held_up(held, head, conflicts)
        if change.touched:
            record_edits(run.paths.folder, change, self.inputs, finished.accepted)
            change.write()
        repository.drop_waiting_branch(run.paths.branch, head)
        now = await snapshot(repository.root, self.inputs)
        repository.pin(run.paths.refs, now)
        applied = Applied(head=head, checkout=now, files=len(change.touched))
        run.note_numbered("applied", applied)
        return finished.replace(
            files=tuple(map(one_line, repository.git.changed_paths(base_of(run), head))),
            options=(*self._warnings(change, now), *finished.options),
        )

    def _held_up(self, held: Commit, head: Commit, conflicts: list[str]) -> Paused:
        git = self.repository.git
        subject = one_line(self.run.state.started.source, 72)
        # The branch gets none of the user's uncommitted files but those that the work changes.
        committed, paths = git.commit_of("HEAD"), git.changed_paths(held, head)
        files = git.tree_with(committed or self.repository.empty_tree(), paths, held)
        before = git.snapshot_commit(files, committed, "The files before the work")
        work = git.snapshot_commit(git.tree_with(before, paths, head), before, subject)
        self.repository.pin(self.run.paths.refs, work)
        name = self.repository.keep_waiting(self.run.paths.branch, work)
        self.run.note_numbered("held-up", HeldUp(branch=name))
        return Paused(
            f"the work has its verdict, but conflicts with what has changed in "
            f"{some_of(conflicts)} since the run began, so nothing was applied. It is on {name}. "
            "Undo that change, and the same command applies it. Or merge it yourself: commit, run "
            f"`git cherry-pick --no-commit {name}`, and then delete that branch."
        )

    def _warnings(self, change: CheckoutChange, now: Commit) -> Iterator[str]:
        git, base, head = self.repository.git, base_of(self.run), change.new
        # A snapshot leaves out what git ignores, and tells submodules apart by their commits.
        unseen = set(git.changed_paths(head, now)) - change.touched.keys() - {*self.inputs}
        if later := sorted(unseen.union(change.merged)):
            yield f"The verdict does not cover what you changed meanwhile: {some_of(later)}"
        if advice := install_advice(git, base, head):
            yield advice
            if not self.run.state.checks.setup:
                yield "The checks had no fresh install. Declare `setup` to have them make one."
        left_out = (judged.loop.unkept for judged in self.run.state.attempts()[-1:])
        if ignored := [path for paths in left_out for path in paths if not path.endswith("/")]:
            yield f"git ignores {some_of(ignored)}, so what the agent wrote there is not applied."
        if exposed := self._no_longer_ignored(change):
            yield f"git no longer ignores {some_of(exposed)}. Mend .gitignore before you commit."
        # Not HEAD itself, as the user may have committed some of the work since.
        committed = git.maybe("merge-base", base, "HEAD") or self.repository.empty_tree()
        gone = set(git.changed_paths(committed, base)) - set(git.changed_paths(committed, head))
        if paths := [path for path in git.changed_paths(base, head) if path in gone]:
            command = shlex.join(("git", "restore", f"--source={base[:12]}", "--", *paths))
            yield f"The agent undid changes that you had not committed. Get them back: {command}"

    def _no_longer_ignored(self, change: CheckoutChange) -> list[str]:
        if not has_ignore_rules(change.touched):
            return []
        listing = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")
        untracked = [path for path in nul_split(change.git(*listing)) if path not in change.touched]
        git_dir = WorkingTree(change.path).git_dir
        return sorted(ignored_at(change.git, git_dir, change.old, untracked))
