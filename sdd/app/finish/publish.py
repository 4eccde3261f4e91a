"""Pushes a run, and opens or updates its pull request."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from sdd.app.caller import Caller
from sdd.app.finish.commits import FinishCommits
from sdd.app.finish.outgoing import (
    require_clean_commits,
    require_nothing_brought_back,
    require_published_submodules,
)
from sdd.app.finish.plan_ticks import commit_ticks
from sdd.app.finish.squash import Squasher, SquashMode
from sdd.app.finish.squash_parts import plan_title
from sdd.app.records.earlier_squashes import earlier_squashes
from sdd.domain.description import updated_description
from sdd.domain.errors import Declined, UsageError
from sdd.domain.facts import Published
from sdd.domain.frozen import Commit
from sdd.domain.text import inert
from sdd.effects.forges.cli import ForgeFailed, UnknownHost
from sdd.effects.forges.find import SELF_HOSTED, choose_remote, find_forge
from sdd.effects.forges.interface import Forge, PullRequest, open_request
from sdd.git.remote_branch import RemoteBranch
from sdd.git.repository import Repository
from sdd.store.finish_record import last_published, rewrites
from sdd.store.run import Run
from sdd.system.faults import fault_points
from sdd.system.files import write_atomically
from sdd.system.secrets import mask
from sdd.views import summary
from sdd.views.report import Report

_TITLE_LIMIT = 200


@dataclass(frozen=True)
class Destination:
    remote: str
    forge: Forge | None

    @classmethod
    def find(cls, repository: Repository, run: Run, named: str | None) -> "Destination":
        """Raises UsageError, before anything is changed, if the remote or a login is missing."""
        remote = choose_remote(repository, run, named)
        by_hand = "push the branch yourself and paste what `sdd report -o FILE.md` writes"
        return cls(remote, find_forge(repository, remote, "--pr", by_hand))


@dataclass(frozen=True)
class Publisher:
    caller: Caller
    commits: FinishCommits
    destination: Destination
    branch: str
    into: str | None
    squash: SquashMode | None
    title: str | None
    force: bool

    def publish(self, head: Commit) -> str:
        """Says where the pull request is, or its description."""
        run, git, forge = self.commits.run, self.caller.repository.git, self.destination.forge
        last = last_published(run)
        existing = forge and open_request(forge, self.branch, last.url if last else "")
        title = self.title or (last.title if last else "")

        remote = RemoteBranch(git, self.destination.remote, self.branch)
        if seen := remote.read_tip():
            self._require_nothing_lost(remote, seen, head)
        if not self.force:
            for ref, tip in self._target_refs().items():
                require_nothing_brought_back(self.caller.repository, run, head, ref, tip)
        pushed = self._to_push(head, title)
        fetched = git("for-each-ref", "--format=%(objectname)", f"refs/remotes/{remote.remote}")
        published_tips = [*self._published_targets, *([seen] if seen else [])]
        require_clean_commits(git, pushed, [*fetched.split(), *published_tips], "pushed")
        require_published_submodules(remote, pushed, published_tips)
        report = mask(Report(run, git).markdown())
        with fault_points("push"):
            remote.push(pushed, seen)

        try:
            with fault_points("pull request"):
                url = self._update(existing, report) if existing else self._open(title, report)
        except ForgeFailed as error:
            raise UsageError(
                f"{self.branch} is pushed, but {error}\n"
                "Run this again once that is put right, or close the run with --keep."
            ) from error
        said = f"pull request {url}" if url else self._save_description(report)
        published = Published(remote=remote.remote, head=pushed, url=url, title=title)
        if published != last:
            run.note_numbered("published", published)
        return said

    @property
    def _base(self) -> str | None:
        """None stands for the default branch."""
        started = self.commits.run.state.started
        return self.into or (None if started.in_place else started.user_branch)

    def _update(self, request: PullRequest, report: str) -> str:
        description = updated_description(request.description(), report)
        request.update(description, self.title and mask(self.title), self.into)
        return request.url

    def _open(self, title: str, report: str) -> str:
        """Returns its URL, or nothing on a host that sdd cannot open one on."""
        run, forge = self.commits.run, self.destination.forge
        if not title:  # a model may have written the plan
            title = self.commits.style.apply("feat", inert(plan_title(run.state)), _TITLE_LIMIT)
        description, draft = updated_description("", report), summary.run_state(run) != "complete"
        with suppress(UnknownHost):
            if forge:
                return forge.create(self.branch, self._base, mask(title), description, draft)
        return ""

    def _save_description(self, report: str) -> str:
        file = self.commits.run.paths.folder / "pull-request.md"
        current = file.read_text("utf-8", "replace") if file.exists() else ""
        write_atomically(file, f"{updated_description(current, report)}\n")
        self.caller.warn(
            f"sdd cannot open a pull request on {self.destination.remote}; {SELF_HOSTED}"
        )
        path = os.path.relpath(file, self.caller.repository.folder)
        return f"open the pull request yourself, with the description in {path}"

    def _require_nothing_lost(self, remote: RemoteBranch, seen: Commit, head: Commit) -> None:
        run, git = self.commits.run, remote.git
        # A squash of commits that have since left the local branch may hold a person's work.
        own = [
            made.head
            for made in rewrites(run)
            if git.commit_of(made.head) and git.is_ancestor(made.original, head)
        ]
        if missing := remote.missing_from(head, seen, own):
            rewritten = any(git.is_ancestor(commit, seen) for commit in own)
            raise UsageError(remote.refusal(missing, seen, rewritten, run.state.started.source))

    def _to_push(self, head: Commit, title: str) -> Commit:
        repository, started = self.caller.repository, self.commits.run.state.started
        earlier = self._squashes_in_target(head)
        if earlier and started.in_place:
            raise Declined(
                f"nothing was pushed: {self._target} holds some of these commits as a squash, so "
                "the pull request could undo later changes. Pull it, and then "
                f"`sdd sync {started.source}` prevents that."
            )
        if started.in_place or not (self.squash or earlier or self.commits.config.tick_plan):
            return head
        repository.require_committer()
        with self.commits.fresh_pool():
            return self.caller.run(self._rewritten(head, earlier, title))

    async def _rewritten(self, head: Commit, earlier: dict[Commit, Commit], title: str) -> Commit:
        squashed = None
        if self.squash or earlier:
            squasher = Squasher(
                self.commits, head, [*self._known_targets(), *self._published_targets]
            )
            squashed = await squasher.for_pull_request(self.squash, title, self._target, earlier)
        last = squashed.head if squashed else head
        ticked = await commit_ticks(self.commits, last, head)
        self.commits.record(squashed, ticked)
        return ticked.head if ticked else last

    def _squashes_in_target(self, head: Commit) -> dict[Commit, Commit]:
        """Those that `head` lacks. Without them, a forge would merge from too old a base."""
        repository = self.caller.repository
        return {
            original: squash
            for tip in self._published_targets
            for original, squash in earlier_squashes(repository, head, tip).items()
            if not repository.git.is_ancestor(squash, head)
        }

    @cached_property
    def _target(self) -> str:
        return self._base or self.caller.repository.default_branch() or ""

    @property
    def _published_targets(self) -> list[Commit]:
        return list(dict.fromkeys(self._remote_tips.values()))

    @cached_property
    def _remote_tips(self) -> dict[str, Commit]:
        """Where the target is now on the remote, and on those that may be its upstream."""
        git, tips = self.caller.repository.git, dict[str, Commit]()
        for remote in dict.fromkeys((self.destination.remote, "origin", "upstream")):
            if self._target and git.maybe("config", f"remote.{remote}.url"):
                with suppress(UsageError):  # a remote that is not pushed to may be out of reach
                    if tip := RemoteBranch(git, remote, self._target).read_tip():
                        tips[f"refs/remotes/{remote}/{self._target}"] = tip
        return tips

    def _target_refs(self) -> dict[str, Commit]:
        """With the local one, if the run started there: otherwise its commits may have moved."""
        local = f"refs/heads/{self._target}"
        tip = self.caller.repository.git.commit_of(local)
        started_there = self._target == self.commits.run.state.started.user_branch
        return self._remote_tips | ({local: tip} if tip and started_there else {})

    def _known_targets(self) -> list[Commit]:
        """Where the target is here, and was on each remote when that was last fetched."""
        refs = (f"refs/heads/{self._target}", f"refs/remotes/*/{self._target}")
        git = self.caller.repository.git
        return git("for-each-ref", "--format=%(objectname)", *refs).split() if self._target else []
