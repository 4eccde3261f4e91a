"""Summarizes each started work item, with its ledger lines and its diff."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sdd.domain.facts import Answer, WorkStarted
from sdd.domain.frozen import Commit
from sdd.domain.keys import Key
from sdd.domain.ledger import label_of
from sdd.domain.state import State
from sdd.git.command import Git
from sdd.git.diffs import FileChange, changed_files, with_patches
from sdd.store.run import Run
from sdd.views.report.figures import Figure, Figures


@dataclass(frozen=True)
class WorkSummary:
    label: str
    title: str
    state: str
    rounds: int
    base: Commit
    head: Commit
    ledger: list[str]
    files: list[FileChange] | None
    """None if this repository lacks the commits."""
    anchors: tuple[str, ...]
    """The tasks whose box in the task graph links to this work item."""
    figures: Sequence[Figure] = ()


def work_summaries(run: Run, git: Git, figures: Figures) -> list[WorkSummary]:
    state, ledger = run.state, _ledger_by_work_item(run)
    ranges = [_range(state, opened) for opened in state.work.opened.values()]
    changes = with_patches(git, ranges, changed_files(git, ranges))
    latest = {
        id: o.work_item for o in state.work.opened.values() for id in o.tasks if not o.merging
    }
    tasks = state.plan.by_id
    return [
        WorkSummary(
            label=_label(state, opened),
            title="; ".join(tasks[id].title for id in opened.tasks if id in tasks),
            state=_state(state, opened),
            rounds=state.work.loop_of(opened.work_item).round,
            base=base,
            head=head,
            ledger=ledger[opened.work_item],
            files=files,
            anchors=tuple(id for id in opened.tasks if latest[id] == opened.work_item),
            figures=figures.by_work_item[opened.work_item],
        )
        for opened, (base, head), files in zip(
            state.work.opened.values(), ranges, changes, strict=True
        )
    ]


def _ledger_by_work_item(run: Run) -> dict[str, list[str]]:
    lines: dict[str, list[str]] = defaultdict(list)
    for entry in run.entries:
        key = Key(entry.fact.question if isinstance(entry.fact, Answer) else entry.key)
        lines[key.work_item if key.work_item in run.state.work.opened else key.root] += entry.lines
    return lines


def _range(state: State, opened: WorkStarted) -> tuple[Commit, Commit]:
    """The commit range to show. For the final review, only its fixes and not the whole run."""
    is_final = state.started.kind.has_tasks and not opened.tasks
    return opened.start.head if is_final else opened.base, state.work.loop_of(opened.work_item).head


def _label(state: State, opened: WorkStarted) -> str:
    if not state.started.kind.has_tasks:
        return state.started.workflow.capitalize()
    if opened.work_item in state.user.requests:
        return Key(opened.work_item).label
    label = label_of(opened.tasks)
    return f"{label}, merge" if opened.merging else label


def _state(state: State, opened: WorkStarted) -> str:
    root = Key(opened.work_item).root
    if state.started.kind.given == "branch":
        return "complete" if state.finished else "paused" if state.stopped else "started"
    if not state.started.kind.has_tasks:
        return state.work.loop_of(root).outcome or "started"
    if root in state.work.landed:
        return "complete"
    if not state.work.is_current(root):
        return "dropped"
    return "paused" if state.stopped else "started"
