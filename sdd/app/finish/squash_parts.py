"""Divides a run's commits into the parts that a squash turns into one commit each."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sdd.domain import handover
from sdd.domain.commit_style import SUBJECT_LIMIT, CommitStyle, type_of
from sdd.domain.facts import Landed
from sdd.domain.frozen import Commit
from sdd.domain.state import State
from sdd.domain.text import inert, one_line
from sdd.git.command import Git
from sdd.git.squash import merged_in
from sdd.system.os_text import from_os

# The type and summary of work that is no task, by the first word of its work item.
_OTHER_WORK = {
    "final": ("fix", "Fix what the final review found"),
    "fix": ("fix", "Address review feedback"),
    "sync": ("chore", "Bring the work up to date with its target"),
}
_MAX_LISTED = 100
_MAX_PARAGRAPH = 2000


@dataclass(frozen=True)
class SquashPart:
    original: Commit
    """The last of its commits."""
    message: str


def synced_commits(git: Git, state: State) -> Iterator[Commit]:
    """The commits that `sdd sync` merged into the run branch."""
    before = state.started.base
    for landed in state.work.landed.values():
        if _kind(landed) == "sync":
            yield from merged_in(git, before, landed.tip)
        before = landed.tip


def plan_title(state: State) -> str:
    if state.started.kind.given == "branch":
        return one_line(f"Fix what the review of {state.started.source} found", 200)
    return one_line(state.plan.title or state.started.source, 200)


def _kind(landed: Landed) -> str:
    return landed.work_item.partition("~")[0].partition("-")[0]


def _filled(text: str) -> str:
    line = inert(one_line(text, _MAX_PARAGRAPH))
    return textwrap.fill(line, SUBJECT_LIMIT, break_long_words=False, break_on_hyphens=False)


@dataclass(frozen=True)
class SquashParts:
    git: Git
    state: State
    style: CommitStyle
    head: Commit
    outside: Sequence[Commit]
    """What these commits contain is not the run's own."""

    def whole(self, title: str | None) -> SquashPart:
        state = self.state
        type = type_of(self._logged("%s", self.head), "feat")
        subject = title or self.style.apply(type, one_line(plan_title(state), SUBJECT_LIMIT))
        done = [card.id for card in state.plan.tasks if card.id in state.tasks.completed]
        opening = "\n\n".join((subject, *self._what_was_built()))
        return self._part(self.head, None, opening, self._named(done))

    def _what_was_built(self) -> Iterator[str]:
        # A review's overview is of the user's own commits, and not of the fixes.
        if self.state.started.kind.has_tasks and (overview := handover.overview(self.state)):
            yield _filled(overview)
        for note in handover.before_release(self.state):
            yield _filled(f"Before release: {note.text}")

    def by_task(self) -> list[SquashPart]:
        """One for each landing, so work that is no task is a part of its own."""
        parts: list[SquashPart] = []
        since = self.state.started.base
        for landed in self.state.work.landed.values():
            if self.git.is_ancestor(landed.tip, self.head) and self._logged(
                "%H", landed.tip, since
            ):
                parts.append(self._landing(landed, since))
                since = landed.tip
        if self._logged("%H", self.head, since):
            subject = self.style.apply("chore", "Add work that the run did not review")
            parts.append(self._part(self.head, since, subject, self._subjects(self.head, since)))
        return parts

    def _landing(self, landed: Landed, since: Commit) -> SquashPart:
        subjects = self._subjects(landed.tip, since)
        if landed.tasks:
            named = self._named(landed.tasks)
            type, summary = type_of(subjects, "feat"), self._title(landed.tasks[0]) or named[0]
            subject = self.style.apply(type, one_line(summary, SUBJECT_LIMIT))
            return self._part(landed.tip, since, subject, named)
        if _kind(landed) not in _OTHER_WORK and subjects:  # a person's commits keep their words
            return self._part(landed.tip, since, subjects[0], subjects[1:])
        type, summary = _OTHER_WORK.get(_kind(landed), _OTHER_WORK["sync"])
        return self._part(landed.tip, since, self.style.apply(type, summary), [])

    def _part(
        self, tip: Commit, since: Commit | None, opening: str, items: list[str]
    ) -> SquashPart:
        listed = [f"- {one_line(item, SUBJECT_LIMIT - 2)}" for item in items[:_MAX_LISTED]]
        if len(items) > _MAX_LISTED:
            listed.append(f"- and {len(items) - _MAX_LISTED} more")
        me = self.git("var", "GIT_AUTHOR_IDENT").rsplit(" ", 2)[0]
        authors = dict.fromkeys(self._logged("%an <%ae>", tip, since))
        trailers = [f"Co-authored-by: {one_line(author)}" for author in authors if author != me]
        paragraphs = (opening, "\n".join(listed), "\n".join(trailers))
        return SquashPart(tip, "\n\n".join(filter(None, paragraphs)))

    def _title(self, id: str) -> str:
        card = self.state.plan.by_id.get(id)
        return card.title if card else ""

    def _named(self, tasks: Sequence[str]) -> list[str]:
        return [f"Task {id}: {self._title(id)}".rstrip(": ") for id in tasks]

    def _subjects(self, tip: Commit, since: Commit) -> list[str]:
        return [one_line(subject) for subject in self._logged("%s", tip, since, "--no-merges")]

    def _logged(
        self, format: str, tip: Commit, since: Commit | None = None, *more: str
    ) -> list[str]:
        """A line for each of the run's own commits up to `tip`, oldest first."""
        known = (f"^{commit}" for commit in (*self.outside, since) if commit)
        listed = self.git("log", "--reverse", f"--format={format}", *more, tip, *known, "--")
        return list(filter(None, from_os(listed).split("\n")))
