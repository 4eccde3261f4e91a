"""The four ways to take a run. Each says what it did, or changes nothing."""

import sys
from dataclasses import dataclass

import click

from sdd.cli.terminal import warn
from sdd.domain.errors import Declined, UsageError
from sdd.domain.model import Commit
from sdd.domain.text import count, one_line
from sdd.effects.config import Config
from sdd.effects.merging import Merger
from sdd.effects.pull_request import Forge
from sdd.effects.repository import Repository
from sdd.effects.retire import require_deletable_branch
from sdd.store.archive import Taken, taken
from sdd.store.run import OpenRun
from sdd.views import summary
from sdd.views.audit import Audit
from sdd.views.report import Report


@dataclass(frozen=True)
class Finishing:
    repository: Repository
    run: OpenRun
    head: Commit
    force: bool

    def merge(self, config: Config, into: str | None) -> Taken:
        state = self.run.state
        self._require_commits("merge")
        if state.started.in_place:
            raise UsageError(
                f"this run committed in place, on {state.started.branch or 'HEAD'}, so sdd has no "
                "branch to merge; use --keep or --pr"
            )
        self._require_trust()
        target = self._target(into)
        may_fail = state.red if self.force else state.never_green
        if "backend" not in config.model_fields_set and state.meters.attempts:
            # The backend decides whether checks are sandboxed, and a flag may have chosen it.
            config = config.model_copy(update={"backend": state.meters.attempts[-1].began.backend})
        merged = Merger(self.repository, self.run, config, target, warn).merge(self.head, may_fail)
        return Taken("merged", self.head, f"merged into {target} at {merged[:7]}{self._forced}")

    def publish(self, forge: Forge, into: str | None) -> Taken:
        state, branch = self.run.state, self.run.state.started.branch
        self._require_commits("publish")
        if not branch:
            raise UsageError("this run committed on a detached HEAD, so it has no branch to push")
        self._require_trust()
        if self.head != state.tip and not self.force:
            raise UsageError(
                f"{branch} has commits after {state.tip[:7]} that the run did not review; "
                "--force pushes them too"
            )
        base = into or (None if state.started.in_place else state.started.user_branch)
        title = one_line(state.outline.title or state.started.source, 200)
        body = Report(self.run, self.repository.git).markdown()
        forge.push(branch, self.head)
        draft = summary.run_state(self.run) != "complete"
        address = forge.open_request(branch, base, title, body, draft)
        said = f"pushed {branch} to {forge.remote}{self._forced}; pull request {address}"
        return Taken("published", self.head, said.strip())

    def keep(self) -> Taken:
        self._require_finished()
        started = self.run.state.started
        if started.workflow != "run":
            return Taken("kept", self.head, "kept in the checkout")
        if started.branch and not self.repository.git.commit_of(f"refs/heads/{started.branch}"):
            raise UsageError(
                f"{started.branch} is gone, so there is nothing to keep; `git branch "
                f"{started.branch} {self.head[:7]}` brings it back, and `sdd clean` only tidies up"
            )
        return Taken("kept", self.head, f"kept on {started.branch or 'HEAD'} at {self.head[:7]}")

    def discard(self, asked: bool) -> Taken:
        started, name = self.run.state.started, self.run.place.name
        if (end := taken(self.run)) and end.how == "merged":
            raise UsageError(f"{name} is {end.text}; discarding would only lose its record")
        if started.in_place:
            loses = f"the journal and transcripts of {name}; your checkout stays as it is"
            said = "discarded; its work stays in the checkout"
        else:
            require_deletable_branch(self.repository, self.run)
            size = int(self.repository.git("rev-list", "--count", f"{started.base}..{self.head}"))
            loses = f"{started.branch} ({count(size, 'commit')}), its journal and its transcripts"
            said = f"discarded; `git branch NAME {self.head[:7]}` brings its commits back"
        if not asked:
            click.echo(f"This deletes {one_line(loses)}. Discard? [y/N] ", nl=False, err=True)
            answer = sys.stdin.readline()
            if answer.strip().lower() not in ("y", "yes", "discard"):
                click.echo(err=True, nl=not answer)
                raise Declined("nothing was discarded; --yes skips the question")
        return Taken("discarded", self.head, said)

    @property
    def _forced(self) -> str:
        return " (forced)" * self.force

    def _require_commits(self, verb: str) -> None:
        if (workflow := self.run.state.started.workflow) != "run":
            raise UsageError(
                f"`sdd {workflow}` makes no commits, so there is nothing to {verb}; use --keep"
            )

    def _require_finished(self) -> None:
        if not (self.run.state.finished or self.force):
            raise UsageError(
                f"the run {self.run.place.name} is {summary.run_state(self.run)}, not finished. "
                "Run it again to resume it, or take it as it is with --force."
            )

    def _require_trust(self) -> None:
        self._require_finished()
        if self.force:
            return
        if (ending := self.run.state.finished) and not ending.accepted:
            faults, verdict = [finding.in_short for finding in ending.open], "was not accepted"
        elif faults := Audit.of(self.run, self.repository.git).exceptions:
            verdict = "fails its audit"
        else:
            return
        listed = "".join(f"\n  - {one_line(fault)}" for fault in faults[:10])
        raise UsageError(
            f"the run {self.run.place.name} {verdict}; --force takes it anyway{listed}"
        )

    def _target(self, into: str | None) -> str:
        """The branch that the run started from; if it started from none, the current one."""
        git, current = self.repository.git, self.repository.current_branch()
        name = into or self.run.state.started.user_branch or current
        exists = name == current or git.maybe("show-ref", "--verify", f"refs/heads/{name}")
        if name and exists and name != self.run.place.branch:
            return name
        problem = f"cannot merge into {name}" if name else "there is no branch to merge into"
        raise UsageError(f"{problem}; name one of your local branches with --into")
