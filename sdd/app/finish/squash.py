"""Makes the commits of `sdd finish --squash`. The run branch stays as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from sdd.app.finish.commits import FinishCommits
from sdd.app.finish.squash_parts import SquashPart, SquashParts, synced_commits
from sdd.app.records.earlier_squashes import earlier_squashes
from sdd.app.records.find import local_runs
from sdd.domain.errors import Declined
from sdd.domain.facts import Squashed, SquashedCommit
from sdd.domain.frozen import Commit
from sdd.domain.text import one_line
from sdd.git.squash import contained, newest, tree_on
from sdd.store.finish_record import rewrites
from sdd.store.run import Run

SquashMode: TypeAlias = Literal["all", "task"]


@dataclass(frozen=True)
class _Planned:
    part: SquashPart
    onto: tuple[Commit, ...]
    tree: str
    conflicts: list[str]


def require_no_conflicts(run: Run, target: str, conflicts: list[str]) -> None:
    if conflicts:
        raise Declined(
            f"{run.paths.branch} does not merge into {target}: conflicts in "
            f"{one_line(', '.join(conflicts), 300)}. Nothing was changed. "
            f"`sdd sync {run.state.started.source}` resolves them."
        )


class Squasher:
    def __init__(self, commits: FinishCommits, head: Commit, targets: Sequence[Commit]) -> None:
        """`targets` are the known tips of the branch that the work is meant for."""
        self._commits, self._head, self._run = commits, head, commits.run
        self._git = commits.repository.git
        state = self._run.state
        self._targets = targets
        self._outside = [state.started.base, *synced_commits(self._git, state), *targets]
        # A sync after a squash merges in a commit that has the target's files and stands for it.
        syncs = (
            r for key, r in state.user.requests.items() if key in state.work.landed and r.squashes
        )
        self._earlier = {r.commit: r.base for r in syncs if r.commit and r.base}

    async def for_pull_request(
        self, mode: SquashMode | None, title: str, target: str, merged: Mapping[Commit, Commit]
    ) -> Squashed:
        """The last commit has the files of the run branch, and what the `merged` squashes add.

        Those are in `target` and stand for commits of the branch. Without `mode`, the branch keeps
        its commits, and one more merges the squashes in.
        """
        git, head = self._git, self._head
        if mode:
            self._earlier |= self._squash_of_base()
        self._earlier |= merged
        self._outside += merged
        message = self._commits.style.apply("chore", f"Merge what {target} holds as a squash")
        whole = self._plan(SquashPart(head, message), self._under(head))
        require_no_conflicts(self._run, target, whole.conflicts)
        if mode:
            parts = self._parts(mode, title)
            planned = self._in_line(parts, whole.onto) or self._as_landed(parts)
        elif whole.tree in map(git.tree_of, whole.onto):
            raise Declined(f"{target} has all of the run's work already, so nothing was pushed")
        else:
            planned = [replace(whole, onto=(head, *whole.onto))]
        squashed = await self._commit(planned, first=head)
        return squashed.replace(into="" if whole.tree == git.tree_of(head) else target)

    def _squash_of_base(self) -> dict[Commit, Commit]:
        """A stacked run goes on the squash of the run under it, even before that is merged."""
        git, base, found = self._git, self._run.state.started.base, dict[Commit, Commit]()

        def in_a_target(commit: Commit) -> bool:
            return any(git.is_ancestor(commit, target) for target in self._targets)

        for made in self._recorded_squashes():
            is_copy = made.original == base and git.tree_of(made.head) == git.tree_of(base)
            if is_copy and (in_a_target(made.head) or not in_a_target(base)):
                found[base] = made.head
        return found

    async def for_merge(
        self, mode: SquashMode, title: str | None, target: str, tip: Commit, merge_message: str
    ) -> Squashed:
        """The last commit contains `tip`, and has the files of the run branch merged with it."""
        head = self._head
        self._earlier |= earlier_squashes(self._commits.repository, head, tip)
        self._outside += self._earlier
        merge = self._plan(SquashPart(head, merge_message), (tip, *self._under(head)))
        require_no_conflicts(self._run, target, merge.conflicts)
        parts = self._parts(mode, title)
        # Other commits that come along must not become part of the run's own.
        in_line = self._in_line(parts, merge.onto) if len(merge.onto) == 1 else None
        squashed = await self._commit(in_line or [*self._as_landed(parts), merge], first=tip)
        return squashed.replace(into=target)

    def _recorded_squashes(self) -> list[Squashed]:
        facts = (made for run in local_runs(self._commits.repository) for made in rewrites(run))
        return [m for m in facts if isinstance(m, Squashed) and self._git.commit_of(m.head)]

    def _parts(self, mode: SquashMode, title: str | None) -> list[SquashPart]:
        style, state = self._commits.style, self._run.state
        parts = SquashParts(self._git, state, style, self._head, self._outside)
        return parts.by_task() if mode == "task" else [parts.whole(title)]

    def _under(self, original: Commit) -> tuple[Commit, ...]:
        """The newest commits from outside the run that `original` contains."""
        found = contained(self._git, original, self._outside)
        return newest(self._git, (self._earlier.get(commit, commit) for commit in found))

    def _plan(self, part: SquashPart, onto: Sequence[Commit]) -> _Planned:
        onto = newest(self._git, onto)
        return _Planned(part, onto, *tree_on(self._git, part.original, onto, self._earlier))

    def _in_line(self, parts: list[SquashPart], onto: Sequence[Commit]) -> list[_Planned] | None:
        """Every part on top of `onto`. None if one of them conflicts with it."""
        planned = [self._plan(part, onto) for part in parts]
        return None if any(plan.conflicts for plan in planned) else planned

    def _as_landed(self, parts: list[SquashPart]) -> list[_Planned]:
        """Every part on the commits that it was written on, so a sync remains a merge."""
        planned = [self._plan(part, self._under(part.original)) for part in parts]
        if conflicts := [path for plan in planned for path in plan.conflicts]:
            raise Declined(
                f"the run conflicts with an earlier squash in {one_line(', '.join(conflicts), 300)}"
                ". Nothing was changed; a plain --squash may avoid that."
            )
        return planned

    async def _commit(self, planned: list[_Planned], first: Commit | None = None) -> Squashed:
        """`first` is the first parent of any commit that has it as a parent."""
        git, made = self._git, list[SquashedCommit]()
        for plan in planned:
            previous = [made[-1].commit] if made else []
            parents = sorted(newest(git, (*previous, *plan.onto)), key=lambda p: p != first)
            record = {"original": plan.part.original, "onto": plan.onto}
            if parents[1:] or git.tree_of(parents[0]) != plan.tree:
                commit = await self._commits.make(plan.tree, parents, plan.part.message)
                made.append(SquashedCommit.model_validate(record | {"commit": commit}))
            elif parents == previous:  # it changes nothing, so the last commit stands for it too
                made[-1] = made[-1].replace(**record)
        if not made:
            raise Declined("the run changes no file of its target, so there is nothing to squash")
        return Squashed(commits=tuple(made), earlier=self._earlier)
