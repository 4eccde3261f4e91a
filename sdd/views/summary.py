"""The status of a run and of each of its tasks."""

from sdd.domain.facts import RoundJudged
from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.state import State
from sdd.git.command import Git, nul_split
from sdd.store.archive import ArchivedRun, is_discarded
from sdd.store.run import Run


def run_state(run: Run) -> str:
    state = run.state
    if state.finished:
        return "complete" if state.finished.accepted else "failed"
    if state.stopped:
        return "paused"
    if state.started.queued:
        return "queued"
    return "running" if run.holder() or run.paths.temporal_file.exists() else "interrupted"


def branch_is_gone(run: Run) -> bool:
    """Whether the run's branch has been deleted, by `sdd finish` or by the user."""
    state, branch = run.state, run.state.started.branch
    if not branch or not (state.opened or state.finished):  # it may not have been made yet
        return False
    if is_discarded(run) and not state.started.in_place:  # a later run may have taken the name
        return True
    namespaces = ("heads", "remotes/*") if isinstance(run, ArchivedRun) else ("heads",)
    refs = (f"refs/{namespace}/{branch}" for namespace in namespaces)
    return Git(run.paths.workspace.parents[2]).maybe("for-each-ref", *refs) == ""


def submodule_commits(run: Run) -> dict[str, str]:
    """By path, the commits that the run made in submodules and that its result points to."""
    git, state = Git(run.paths.workspace.parents[2]), run.state
    kept = git.maybe("for-each-ref", "--format=%(objectname)", f"{run.paths.refs}/submodules")
    if not (kept and (raw := git.maybe("diff-tree", "-r", "-z", state.started.base, state.tip))):
        return {}
    entries = zip(nul_split(raw)[1::2], nul_split(raw)[::2], strict=True)
    return {path: new for path, header in entries if (new := header.split()[3]) in kept.split()}


def task_state(state: State, task: PlannedTask) -> str:
    if task.id in state.completed:
        return "complete"
    if state.is_skipped(task):
        return "skipped"
    if task.id in state.underway:
        asking = any(task.id in question.tasks for question in state.open_questions())
        return "paused" if asking else "started"
    return "pending"


def rounds_spent(state: State, id: str) -> int:
    key = getattr(state.underway.get(id) or state.completed.get(id), "work_item", None)
    return state.loop_of(key).round if key else 0


def attempts(state: State) -> list[RoundJudged]:
    """The judged attempts of a workflow that has no tasks."""
    if state.started.kind.has_final_review:
        return []
    return [judged for passes in state.passes.values() for judged in passes]
