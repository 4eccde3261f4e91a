"""`sdd finish`: merges, publishes, keeps or discards a run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, get_args

from sdd.app.caller import Caller
from sdd.app.finish.commits import FinishCommits
from sdd.app.finish.merge import Merger
from sdd.app.finish.outgoing import ignored_input, require_clean_notes
from sdd.app.finish.plan_ticks import tick_uncommitted_plan
from sdd.app.finish.publish import Destination, Publisher
from sdd.app.finish.squash import SquashMode
from sdd.app.records.archiving import (
    archive_run,
    delete_branch,
    delete_run,
    head_of,
    locked_idle,
    require_deletable_branch,
)
from sdd.app.records.find import find_record
from sdd.app.records.signing import sign_record
from sdd.auditor import Audit
from sdd.config.flags import Flag
from sdd.domain.errors import Declined, UsageError
from sdd.domain.frozen import Commit
from sdd.domain.text import count, one_line, printable
from sdd.git.notes import NOTES, push_note
from sdd.git.repository import Repository
from sdd.store.archive import ArchivedRun, FinishAction, FinishOutcome, finish_outcome
from sdd.store.finish_record import heads_for
from sdd.store.run import LockedRun, Run
from sdd.views import summary

_TITLE_LIMIT = 256  # GitHub's


@dataclass(frozen=True)
class FinishRequest:
    plan: Path
    merge: Annotated[bool, Flag("Check the merge, then move your branch to it.")] = False
    pr: Annotated[bool, Flag("Push the branch; open or update its pull request.")] = False
    keep: Annotated[bool, Flag("Leave the branch as it is.")] = False
    discard: Annotated[bool, Flag("Delete the branch; the plan can start afresh.")] = False
    squash: Annotated[
        SquashMode | None, Flag("Make one commit of the run, or one of each task.", "[=task]")
    ] = None
    title: Annotated[
        str | None, Flag("For the pull request, and a squash or merge commit.", "TEXT")
    ] = None
    into: Annotated[str | None, Flag("The target.  [default: where the run started]", "BRANCH")] = (
        None
    )
    remote: Annotated[str | None, Flag("Where --pr pushes.  [default: origin]", "NAME")] = None
    no_push_notes: Annotated[bool, Flag("With --pr, keep the run's record local.")] = False
    force: Annotated[bool, Flag("Though unfinished, unaccepted or failing its audit.")] = False
    yes: Annotated[bool, Flag("Discard without asking.", names=("--yes", "-y"))] = False

    def __post_init__(self) -> None:
        if self.merge + self.pr + self.keep + self.discard != 1:
            raise UsageError("give exactly one of --merge, --pr, --keep and --discard")
        if self.squash not in (None, *get_args(SquashMode)):
            raise UsageError(f"--squash cannot be {self.squash!r}; use --squash or --squash=task")
        if (self.squash or self.title is not None) and not (self.merge or self.pr):
            raise UsageError("--squash and --title go with --merge or --pr")
        title = self.title
        if title is not None and not (
            0 < len(title.strip()) <= _TITLE_LIMIT
            and "\n" not in title
            and printable(title) == title
        ):
            raise UsageError(f"--title takes one line of text, of up to {_TITLE_LIMIT} characters")


@dataclass(frozen=True)
class FinishResult:
    name: str
    taken: FinishAction | None
    """None if nothing was changed, for the reason in `detail`."""
    head: Commit
    detail: str
    notes: str = NOTES

    @classmethod
    def of(cls, run: Run, outcome: FinishOutcome) -> "FinishResult":
        return cls(run.paths.name, outcome.how, outcome.head, outcome.text)


def finish(caller: Caller, request: FinishRequest) -> FinishResult:
    repository = caller.repository
    seen = find_record(repository, request.plan, caller.warn)
    end = finish_outcome(seen)
    if (
        request.merge
        and not request.into
        and end
        and _is_merged_and_archived(repository, seen, end)
    ):
        return FinishResult.of(seen, end)
    if isinstance(seen, ArchivedRun):
        was = f" (it was {end.how})" if end else ""
        raise UsageError(
            f"only the notes of {request.plan} are here{was}, so there is nothing to finish"
        )
    destination = Destination.find(repository, seen, request.remote) if request.pr else None

    with locked_idle(seen) as run:
        finishing = Finishing(caller, run, head_of(repository, run), request)
        try:
            if request.merge:
                end = finishing.merge()
            elif destination:
                end = finishing.publish(destination)
            else:
                end = finishing.keep() if request.keep else finishing.discard(request.yes)
        except Declined as refusal:
            return FinishResult(run.paths.name, None, finishing.head, str(refusal))
        if (request.merge or request.pr) and finishing.commits.config.tick_plan:
            tick_uncommitted_plan(repository, run, end.head, caller.warn)
        end.note(run)
        sign_record(repository.git, run, caller.warn)
        if end.how == "merged":
            delete_branch(repository, run, end.head)
        archive_run(repository, run, caller.warn)
        remote = destination.remote if destination and finishing.pushes_notes else None
        if remote and (trouble := push_note(repository, run, end.head, remote)):
            caller.warn(f"the run's notes were not pushed to {remote}: {trouble}")
        if end.how == "discarded":
            delete_run(repository, run, end.head)
    return FinishResult.of(run, end)


def _is_merged_and_archived(repository: Repository, run: Run, end: FinishOutcome) -> bool:
    heads = heads_for(run, end.head) if end.how == "merged" else []
    is_merged = any(repository.git.is_ancestor(head, "HEAD") for head in heads)
    return is_merged and not run.workspace.ledger.exists()


@dataclass(frozen=True)
class Finishing:
    """The four ways to finish. Each says what it did, or raises and changes nothing."""

    caller: Caller
    run: LockedRun
    head: Commit
    request: FinishRequest

    @property
    def repository(self) -> Repository:
        return self.caller.repository

    @property
    def force(self) -> bool:
        return self.request.force

    @cached_property
    def commits(self) -> FinishCommits:
        return FinishCommits(self.repository, self.run, self.caller.config())

    @cached_property
    def pushes_notes(self) -> bool:
        if self.request.no_push_notes:
            return False
        if ignored := ignored_input(self.repository.git, self.run):
            self.caller.warn(f"the run's notes stay local: they quote {ignored}, which git ignores")
        return not ignored

    def merge(self) -> FinishOutcome:
        state, request = self.run.state, self.request
        self._require_commits("merge")
        if state.started.in_place:
            raise UsageError(
                f"this run committed in place, on {state.started.branch or 'HEAD'}, so sdd has no "
                "branch to merge; use --keep or --pr"
            )
        self._require_trust()
        target = self._target(request.into)
        may_fail = state.checks.red if self.force else state.checks.never_green
        merger = Merger(
            self.caller, self.commits, target, request.squash, request.title, self.force
        )
        merged = merger.merge(self.head, may_fail)
        return FinishOutcome(
            "merged", self.head, f"merged into {target} at {merged[:7]}{self._forced}"
        )

    def publish(self, destination: Destination) -> FinishOutcome:
        state, branch = self.run.state, self.run.state.started.branch
        self._require_commits("publish")
        if not branch:
            raise UsageError("this run committed on a detached HEAD, so it has no branch to push")
        if self.request.squash and state.started.in_place:
            raise UsageError(f"this run committed in place, and sdd does not rewrite your {branch}")
        self._require_trust()
        if self.head != state.tip and not self.force:
            raise UsageError(
                f"{branch} has commits after {state.tip[:7]} that the run did not review; "
                "--force pushes them too"
            )
        if self.pushes_notes:
            require_clean_notes(self.run)
        options = self.request.into, self.request.squash, self.request.title, self.force
        publisher = Publisher(self.caller, self.commits, destination, branch, *options)
        said = f"pushed {branch} to {destination.remote}{self._forced}"
        return FinishOutcome("published", self.head, f"{said}; {publisher.publish(self.head)}")

    def keep(self) -> FinishOutcome:
        self._require_finished()
        started = self.run.state.started
        if not started.commits:
            return FinishOutcome("kept", self.head, "kept in the checkout")
        if started.branch and not self.repository.git.commit_of(f"refs/heads/{started.branch}"):
            raise UsageError(
                f"{started.branch} is gone, so there is nothing to keep; `git branch "
                f"{started.branch} {self.head[:7]}` brings it back, and `sdd clean` only tidies up"
            )
        return FinishOutcome(
            "kept", self.head, f"kept on {started.branch or 'HEAD'} at {self.head[:7]}"
        )

    def discard(self, confirmed: bool) -> FinishOutcome:
        started, name = self.run.state.started, self.run.paths.name
        if (end := finish_outcome(self.run)) and end.how == "merged":
            raise UsageError(f"{name} is {end.text}; discarding would only lose its record")
        if started.reaches_checkout:
            loses = f"the journal and transcripts of {name}; your checkout stays as it is"
            said = "discarded; what it put in the checkout stays there"
        elif not started.commits:
            loses, said = f"the journal and transcripts of {name}", "discarded"
        else:
            require_deletable_branch(self.repository, self.run)
            commits = f"{started.base}..{self.head}"
            size = int(self.repository.git.maybe("rev-list", "--count", commits) or 0)
            loses = f"{started.branch} ({count(size, 'commit')}), its journal and its transcripts"
            said = f"discarded; `git branch NAME {self.head[:7]}` brings its commits back"
        if not (confirmed or self.caller.approves_discard(one_line(loses))):
            raise Declined("nothing was discarded; --yes skips the question")
        return FinishOutcome("discarded", self.head, said)

    @property
    def _forced(self) -> str:
        return " (forced)" if self.force else ""

    def _require_commits(self, verb: str) -> None:
        if not self.run.state.started.commits:
            workflow = self.run.state.started.workflow
            raise UsageError(
                f"`sdd {workflow}` makes no commits, so there is nothing to {verb}; use --keep"
            )

    def _require_finished(self) -> None:
        if not (self.run.state.finished or self.force):
            # This process holds the run, so it would be called running.
            state = summary.run_state(self.run).replace("running", "stopped")
            raise UsageError(
                f"the run {self.run.paths.name} is {state}, not finished. "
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
            f"the run {self.run.paths.name} {verdict}; --force takes it anyway{listed}"
        )

    def _target(self, into: str | None) -> str:
        """The branch that the run started from; if it started from none, the current one."""
        git, current = self.repository.git, self.repository.current_branch()
        name = into or self.run.state.started.user_branch or current
        exists = name == current or git.maybe("show-ref", "--verify", f"refs/heads/{name}")
        if name and exists and name != self.run.paths.branch:
            return name
        problem = f"cannot merge into {name}" if name else "there is no branch to merge into"
        raise UsageError(f"{problem}; name one of your local branches with --into")
