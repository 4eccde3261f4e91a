"""Verifies that every commit on the run branch was reviewed and every completed task is on it."""

from collections import defaultdict
from collections.abc import Iterator

from sdd.auditor.evidence import Evidence, Section
from sdd.auditor.outside import AuditedElsewhere, outside_commits
from sdd.domain.facts import Completed, Imported, Squashed
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.ledger import label_of, span
from sdd.domain.state import State
from sdd.domain.text import count, one_line
from sdd.git.history import CommitSet


def audit_commits(evidence: Evidence, audited_elsewhere: AuditedElsewhere | None = None) -> Section:
    state, history, section = evidence.state, evidence.history, Section("commits")
    if evidence.squash:
        return _audit_squashed(evidence, evidence.squash)
    if lost := [c for c in (state.started.base, state.tip) if c not in history.trees]:
        section.exceptions.append(
            f"the record names {lost[0][:7]}, which this repository lacks; fetch the run's commits"
        )
        return section
    reviewed = _reviewed_ranges(evidence, section)
    if not state.started.commits:
        section.verified = f"none made; {count(len(reviewed), 'change')} judged"
        return section

    head, moved = _head_to_audit(evidence, section)
    on_branch = unreviewed = history.between(state.started.base, head)
    for commits in reviewed.values():
        unreviewed &= ~commits
    if not (state.finished and state.finished.accepted):  # by then a final review covers them
        unreviewed &= ~_checked_only(evidence)
    outside = outside_commits(evidence, section, on_branch, unreviewed, audited_elsewhere)
    before = len(section.exceptions)
    for node in history.listed(unreviewed & ~outside):
        named = f'commit {node.id[:7]} "{one_line(node.subject, 60)}"'
        if len(node.parents) < 2:
            section.exceptions.append(f"{named} lies in no reviewed range")
        elif not history.is_clean_merge(node):
            section.exceptions.append(f"{named} is a merge with unreviewed changes of its own")
    if moved:  # a merge of the target's or another run's commits needs no review of this run's
        added = history.between(state.tip, head)
        harmless = history.holds(head, state.tip) and added & outside
        harmless = harmless and len(section.exceptions) == before and not added & ~unreviewed
        (section.remarks if harmless else section.exceptions).insert(0, moved)
    section.exceptions += _task_exceptions(evidence, reviewed, head)
    section.exceptions += _ending_exceptions(evidence, reviewed, outside)
    own = (on_branch & ~outside).bit_count()
    section.verified = f"{count(own, 'commit')}, each reviewed or a clean merge"
    if lean := state.tasks.unreviewed():
        section.remarks.append(f"{label_of(lean)}: checks only, and no review but the final one")
        if not any(Key(key).is_final for key in reviewed):
            section.verified = f"{count(own, 'commit')}, some still without a review"
    if imported := tuple(
        id for id, done in state.tasks.completed.items() if isinstance(done, Imported)
    ):
        section.remarks.append(
            f"{label_of(imported)}: complete on the word of an imported ledger, before the base"
        )
    return section


def _checked_only(evidence: Evidence) -> CommitSet:
    """The commits of the landed tasks that had no review of their own."""
    commits, work = 0, evidence.state.work
    for key in work.landed.keys() & work.passes.keys():
        if work.opened[key].tasks and not (loop := work.loop_of(key)).reviewed:
            commits |= evidence.history.between(work.opened[key].base, loop.head)
    return commits


def _audit_squashed(evidence: Evidence, squash: Squashed) -> Section:
    state, found = evidence.state, evidence.branch_head
    section = Section("commits", f"only the squash {squash.head[:7]} was published")
    section.remarks.append(
        "not verified here: that the reviews cover each commit behind the squash, and that the "
        "checks ran on those commits; `sdd audit` does that where the run was made"
    )
    if found and found != state.tip:
        moved = f"is at {found[:7]}, but the run left it at {squash.head[:7]}"
        section.exceptions.append(f"{state.started.branch} {moved}")
    section.exceptions += _undone(state)
    return section


def _undone(state: State) -> Iterator[str]:
    if state.finished and state.finished.accepted:
        for task in state.tasks.pending():
            yield f"the run is accepted, but task {task.id} never completed"
        for key in state.work.open_requests():
            yield f"the run is accepted, but {Key(key).label.lower()} was never done"


def _reviewed_ranges(evidence: Evidence, section: Section) -> dict[str, CommitSet]:
    """The reviewed commits by work item. A range counts only if a stored reply confirms it."""
    reviewed: dict[str, CommitSet] = defaultdict(int)
    for judged in (p for passes in evidence.state.work.passes.values() for p in passes):
        since, head = judged.since, judged.loop.head
        if since is None or head not in evidence.history.trees:  # abandoned work is not fetched
            continue
        if evidence.reviews_behind(judged):
            reviewed[judged.work_item] |= evidence.history.between(since, head)
        else:
            claim = f"{judged.label} claims a review of {span(since, head)}"
            section.exceptions.append(f"{claim}, but no judge's reply to that range is recorded")
    return reviewed


def _head_to_audit(evidence: Evidence, section: Section) -> tuple[Commit, str]:
    """Also says how the branch has moved since the run, if it has."""
    state, history, found = evidence.state, evidence.history, evidence.branch_head
    name, tip = state.started.branch, state.tip
    if found is None or found not in history.trees:
        if name:
            section.remarks.append(f"{name} is gone; its recorded tip, {tip[:7]}, was audited")
        return tip, ""
    if state.started.in_place and history.holds(found, tip):
        if later := history.between(tip, found).bit_count():
            section.remarks.append(f"{name} has {count(later, 'later commit')}, outside the record")
        return tip, ""
    landings = (state.started.base, *(landed.tip for landed in state.work.landed.values()))
    if found == tip or (found in landings and not state.finished):
        return tip, ""  # a landing is recorded just before the branch moves
    return found, f"{name} is at {found[:7]}, but the run left it at {tip[:7]}"


def _task_exceptions(
    evidence: Evidence, reviewed: dict[str, CommitSet], head: Commit
) -> Iterator[str]:
    history, state = evidence.history, evidence.state
    for id, done in state.tasks.completed.items():
        if not isinstance(done, Completed):
            continue
        if not history.holds(head, done.head):
            yield f"Task {id} is complete at {done.head[:7]}, which the branch does not hold"
        unseen = history.between(done.base, done.head) & ~reviewed.get(done.work_item, 0)
        if (unseen or done.work_item not in reviewed) and not done.checks_only:
            work = span(done.base, done.head)
            yield f"Task {id} is complete, but its reviews do not cover {work}"


def _ending_exceptions(
    evidence: Evidence, reviewed: dict[str, CommitSet], outside: CommitSet
) -> Iterator[str]:
    state = evidence.state
    if not (state.finished and state.finished.accepted):
        return
    yield from _undone(state)
    final = reviewed.get(state.work.final.work_item) if state.work.final else None
    earlier = state.work.final
    while final is not None and earlier and (earlier := state.work.opened.get(earlier.follows)):
        final |= reviewed.get(earlier.work_item, 0)
    whole = evidence.history.between(state.started.base, state.tip) & ~outside
    if state.tasks.completed and (final is None or whole & ~final):
        work = span(state.started.base, state.tip)
        yield f"the run is accepted, but no final review covers {work}"
