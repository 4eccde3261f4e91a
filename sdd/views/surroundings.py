"""Reads what a run's summary needs and its state does not hold: git, the lock and the files."""

from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from sdd.domain.check_output import new_lines
from sdd.domain.facts import AttemptStarted, Steered
from sdd.domain.frozen import Commit
from sdd.git.command import Git, nul_split
from sdd.store.archive import ArchivedRun, FinishOutcome, finish_outcome, is_discarded
from sdd.store.run import Run


@dataclass(frozen=True)
class Surroundings:
    name: str
    workspace: Path
    ledger: Path | None = None
    """None if the workspace has been deleted."""
    is_live: bool = False
    finish: FinishOutcome | None = None
    branch_is_gone: bool = False
    reviewed_branch_head: Commit | None = None
    """Where the branch that `sdd review` was given is now."""
    submodule_commits: dict[str, str] = field(default_factory=dict)
    unread_steering: list[str] = field(default_factory=list)
    new_failures: dict[str, list[str]] = field(default_factory=dict)
    """For each check that has failed since before the run, what is new in its output."""

    @classmethod
    def of(cls, run: Run) -> "Surroundings":
        started, ledger = run.state.started, run.workspace.ledger
        reviewed = started.user_branch if started.kind.given == "branch" else None
        return cls(
            name=run.paths.name,
            workspace=run.paths.workspace,
            ledger=ledger if ledger.exists() else None,
            is_live=is_live(run),
            finish=finish_outcome(run),
            branch_is_gone=branch_is_gone(run),
            reviewed_branch_head=reviewed and _git(run).commit_of(f"refs/heads/{reviewed}"),
            submodule_commits=_submodule_commits(run),
            unread_steering=_unread_steering(run),
            new_failures=_new_failures(run),
        )


def is_live(run: Run) -> bool:
    """Whether a process, here or on Temporal, is at work on the run."""
    return run.holder() is not None or run.paths.temporal_file.exists()


def branch_is_gone(run: Run) -> bool:
    """Whether the run's branch has been deleted, by `sdd finish` or by the user."""
    state, branch = run.state, run.state.started.branch
    if not branch or not (state.work.opened or state.finished):  # it may not have been made yet
        return False
    if is_discarded(run) and not state.started.in_place:  # a later run may have taken the name
        return True
    namespaces = ("heads", "remotes/*") if isinstance(run, ArchivedRun) else ("heads",)
    refs = (f"refs/{namespace}/{branch}" for namespace in namespaces)
    return _git(run).maybe("for-each-ref", *refs) == ""


def _submodule_commits(run: Run) -> dict[str, str]:
    """By path, the commits that the run made in submodules and that its result points to."""
    git, state = _git(run), run.state
    kept = git.maybe("for-each-ref", "--format=%(objectname)", f"{run.paths.refs}/submodules")
    if not kept:
        return {}
    parts = nul_split(git.maybe("diff-tree", "-r", "-z", state.started.base, state.tip) or "")
    headers = dict(zip(parts[1::2], parts[::2], strict=True))
    commits = {path: header.split()[3] for path, header in headers.items()}
    return {path: commit for path, commit in commits.items() if commit in kept.split()}


def _unread_steering(run: Run) -> list[str]:
    """What the user said after the last dispatch of a run that has ended."""
    if not run.state.finished:
        return []
    late = takewhile(lambda fact: not isinstance(fact, AttemptStarted), run.latest_first())
    return [fact.text for fact in late if isinstance(fact, Steered)][::-1]


def _new_failures(run: Run) -> dict[str, list[str]]:
    checks, found = run.state.checks, {}
    for last in run.state.last_checks():
        if last.command in checks.never_passed() and last.command in checks.baseline:
            outputs = last.output, checks.baseline[last.command].output
            if all(run.blobs.path(blob).exists() for blob in outputs):  # the notes may lack one
                found[last.command] = new_lines(*map(run.blobs.get, outputs))
    return found


def _git(run: Run) -> Git:
    return Git(run.paths.workspace.parents[2])
