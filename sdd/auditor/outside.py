"""The commits on a run's branch that are not the run's to review: the target's, another run's."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from sdd.auditor.evidence import Evidence, Section
from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.domain.text import count
from sdd.git.command import Git
from sdd.git.history import CommitSet
from sdd.git.notes import read_archives
from sdd.store.paths import RunIndex
from sdd.store.run import Run

AuditedElsewhere: TypeAlias = Callable[[Collection[Commit]], Iterator[tuple[str, Commit, Commit]]]
"""The name, base and head of each run that passes its audit and ends at one of these commits."""


def outside_commits(
    evidence: Evidence,
    section: Section,
    on_branch: CommitSet,
    unreviewed: CommitSet,
    audited_elsewhere: AuditedElsewhere | None,
) -> CommitSet:
    """Adds a remark for each source."""
    state, history, found = evidence.state, evidence.history, 0

    def accept(commits: CommitSet, source: str) -> None:
        nonlocal found
        if new := commits & on_branch & ~found:
            section.remarks.append(f"{count(new.bit_count(), 'commit')} from {source}")
            found |= new

    for key, request in state.user.requests.items():
        if request.base in history.trees and request.base and key in state.work.landed:
            commits = history.between(state.started.base, request.base)
            join = history.nodes.get(request.commit or "") if request.squashes else None
            if join and evidence.git.tree_of(join.id) == history.trees[request.base]:
                found |= join.bit
            if _is_on(evidence.git, request.target, request.base):
                accept(commits, f"{request.target}, which this run did not review")
            else:  # it may have been rewritten or deleted since, or never fetched
                accept(commits, f"{request.target} as the record has it; it does not hold them now")
    landings = [state.started.base]
    for key, landed in state.work.landed.items():
        sync = state.user.requests.get(key)
        if sync and sync.kind == "sync" and sync.head and sync.head in history.trees:
            accept(
                history.between(landings[-1], sync.head), "the user, which this run did not review"
            )
        landings.append(landed.tip)
    if unreviewed & ~found and (target := state.started.user_branch):
        accept(
            _targets_own(evidence, target, on_branch), f"{target}, which this run did not review"
        )
    if audited_elsewhere and (left := history.listed(unreviewed & ~found)):
        for name, base, head in audited_elsewhere({node.id for node in left}):
            accept(history.between(base, head), f"the run {name}, which passes its own audit")
    return found


def _tips(git: Git, name: str) -> Iterator[Commit]:
    refs = (f"{space}/{name}" for space in ("refs/heads", "refs/remotes/origin", "refs/remotes"))
    return filter(None, map(git.commit_of, refs))


def _is_on(git: Git, branch: str, commit: Commit) -> bool:
    return any(git.is_ancestor(commit, tip) for tip in _tips(git, branch))


def _targets_own(evidence: Evidence, target: str, on_branch: CommitSet) -> CommitSet:
    """Those that build on none of the run's work. Once it is merged, the target has that too."""
    state, history = evidence.state, evidence.history
    work = 0
    for landed in state.work.landed.values():
        if node := history.nodes.get(landed.tip):
            work |= node.bit
    own = 0
    for tip in _tips(evidence.git, target):
        theirs = set(evidence.git("rev-list", tip, f"^{state.started.base}", "--").split())
        for node in history.listed(on_branch & ~history.between(state.started.base, state.tip)):
            if node.id in theirs and not node.ancestry & work:
                own |= node.bit
    return own


def other_runs(run: Run, git: Git) -> Iterator[Run]:
    """The repository's readable runs, from journals and from notes."""
    common_dir = Path(git("rev-parse", "--path-format=absolute", "--git-common-dir"))
    index = RunIndex(run.paths.workspace.parents[2], common_dir)
    for paths in index.all():
        with suppress(UsageError):
            if (other := Run(paths)).entries:
                yield other
    for archive in read_archives(git):
        with suppress(UsageError):
            yield archive.open(index)
