"""Pushes a run, and opens or updates its pull request."""

from dataclasses import dataclass

from sdd.app.caller import Caller
from sdd.app.finish.commits import FinishCommits
from sdd.app.finish.outgoing import require_clean_commits
from sdd.app.finish.plan_ticks import commit_ticks
from sdd.app.finish.squash import Squasher, SquashMode
from sdd.app.finish.squash_parts import plan_title
from sdd.app.records.earlier_squashes import earlier_squashes
from sdd.domain.errors import UsageError
from sdd.domain.facts import Published
from sdd.domain.frozen import Commit
from sdd.effects.gh import GhFailed
from sdd.effects.pull_request import GitHub
from sdd.git.remote_branch import RemoteBranch
from sdd.store.finish_record import last_published, rewrites
from sdd.system.faults import fault_points
from sdd.views import summary
from sdd.views.report import Report

_TITLE_LIMIT = 200


@dataclass(frozen=True)
class Publisher:
    caller: Caller
    commits: FinishCommits
    github: GitHub
    branch: str
    into: str | None
    squash: SquashMode | None
    title: str | None

    def publish(self, head: Commit) -> str:
        """Returns the pull request's URL."""
        run, git = self.commits.run, self.caller.repository.git
        last, started = last_published(run), run.state.started
        existing = self.github.open_request_of(self.branch, last.url if last else "")
        base = self.into or (None if started.in_place else started.user_branch)
        title = self.title or (last.title if last else "")

        remote = RemoteBranch(git, self.github.remote, self.branch)
        if seen := remote.read_tip():
            self._require_nothing_lost(remote, seen, head)
        pushed = head
        if not started.in_place and (self.squash or self.commits.config.tick_plan):
            self.caller.repository.require_committer()
            with self.commits.fresh_pool():
                pushed = self.caller.run(self._rewritten(head, base, title))
        fetched = git("for-each-ref", "--format=%(objectname)", f"refs/remotes/{remote.remote}")
        there = [*fetched.split(), *([seen] if seen else [])]
        require_clean_commits(git, pushed, there, "pushed")
        self._warn_of_squashed_commits(pushed, base)
        body = Report(run, git).markdown()
        with fault_points("push"):
            remote.push(pushed, seen)

        try:
            with fault_points("pull request"):
                if existing:
                    existing.update(body, self.title, self.into)
                url = existing.url if existing else self._open(base, title, body)
        except GhFailed as error:
            raise UsageError(
                f"{self.branch} is pushed, but {error}\n"
                "Run this again once that is put right, or close the run with --keep."
            ) from error
        published = Published(remote=remote.remote, head=pushed, url=url, title=title)
        if published != last:
            run.note(f"published-{len(run.entries)}", published)
        return url

    def _open(self, base: str | None, title: str, body: str) -> str:
        run = self.commits.run
        title = title or self.commits.style.apply("feat", plan_title(run.state), _TITLE_LIMIT)
        draft = summary.run_state(run) != "complete"
        return self.github.open_request(self.branch, base, title, body, draft)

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

    async def _rewritten(self, head: Commit, base: str | None, title: str) -> Commit:
        squashed = None
        if self.squash:
            squasher = Squasher(self.commits, head, self._tips_of(base))
            squashed = await squasher.for_pull_request(self.squash, title)
        last = squashed.head if squashed else head
        ticked = await commit_ticks(self.commits, last, head)
        self.commits.record(squashed, ticked)
        return ticked.head if ticked else last

    def _warn_of_squashed_commits(self, pushed: Commit, base: str | None) -> None:
        repository, source = self.caller.repository, self.commits.run.state.started.source
        if any(earlier_squashes(repository, pushed, tip) for tip in self._tips_of(base)):
            self.caller.warn(
                "the target holds some of these commits as a squash, so merging the pull request "
                f"could undo later changes; `sdd sync {source}` prevents that"
            )

    def _tips_of(self, base: str | None) -> list[Commit]:
        """Where the branch is, here and on each remote."""
        repository = self.caller.repository
        if not (name := base or repository.default_branch()):
            return []
        refs = (f"refs/heads/{name}", f"refs/remotes/*/{name}")
        return repository.git("for-each-ref", "--format=%(objectname)", *refs).split()
