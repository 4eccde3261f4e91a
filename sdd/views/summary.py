"""Where a run stands, in words and as the JSON that scripts read."""

from typing import Any

from sdd.domain.facts import Carried, Deferred, Judged, Parked, Ruling
from sdd.domain.findings import Finding
from sdd.domain.outline import Card
from sdd.domain.state import State
from sdd.effects.git import Git, nul_split
from sdd.store.archive import ArchivedRun, is_discarded, taken
from sdd.store.run import Run
from sdd.views import costs


def run_state(run: Run) -> str:
    state = run.state
    if state.finished:
        return "complete" if state.finished.accepted else "failed"
    if state.stopped:
        return "paused"
    return "running" if run.holder() or run.place.ticket.exists() else "interrupted"


def branch_is_gone(run: Run) -> bool:
    """Whether the run's branch has been deleted, by `sdd finish` or by the user."""
    state, branch = run.state, run.state.started.branch
    if not branch or not (state.opened or state.finished):  # it may not have been made yet
        return False
    if is_discarded(run) and not state.started.in_place:  # a later run may have taken the name
        return True
    homes = ("heads", "remotes/*") if isinstance(run, ArchivedRun) else ("heads",)
    refs = (f"refs/{home}/{branch}" for home in homes)
    return Git(run.place.workspace.parents[2]).maybe("for-each-ref", *refs) == ""


def submodule_commits(run: Run) -> dict[str, str]:
    """By path, the commits that the run made in submodules and that its result points to."""
    git, state = Git(run.place.workspace.parents[2]), run.state
    kept = git.maybe("for-each-ref", "--format=%(objectname)", f"{run.place.refs}/submodules")
    if not (kept and (raw := git.maybe("diff-tree", "-r", "-z", state.started.base, state.tip))):
        return {}
    entries = zip(nul_split(raw)[1::2], nul_split(raw)[::2], strict=True)
    return {path: new for path, header in entries if (new := header.split()[3]) in kept.split()}


def task_state(state: State, card: Card) -> str:
    if card.id in state.completed:
        return "complete"
    if card.id in state.underway:
        asking = any(card.id in question.tasks for question in state.open_questions())
        return "paused" if asking else "started"
    return "skipped" if state.is_skipped(card) else "pending"


def rounds_spent(state: State, id: str) -> int:
    subject = getattr(state.underway.get(id) or state.completed.get(id), "subject", None)
    return state.standing(subject).round if subject else 0


def attempts(state: State) -> list[Judged]:
    """The judged attempts of a workflow that has no tasks."""
    return [] if state.outline.cards else [p for passes in state.passes.values() for p in passes]


def as_json(run: Run) -> dict[str, Any]:
    state, started = run.state, run.state.started
    per_task = costs.by_task(state)
    last = attempts(state)[-1].standing if attempts(state) else None
    return {
        "name": run.place.name,
        "workflow": started.workflow,
        "source": started.source,
        "state": run_state(run),
        "taken": (end := taken(run)) and end.how,
        "branch": None if branch_is_gone(run) else started.branch,
        "base": started.base,
        "head": state.tip,
        "workspace": str(run.place.workspace),
        "cost_usd": round(state.meters.cost_usd, 6),
        "unpriced_models": sorted(state.meters.unpriced),
        "paused_because": state.stopped,
        "questions": [{"tasks": q.tasks, "text": q.text} for q in state.open_questions()],
        "rulings": [_ruling(ruling) for ruling in state.rulings],
        "deferred": [_finding(f.finding) for f in state.set_aside if isinstance(f, Deferred)],
        "open": [_finding(finding) for finding in (state.finished.open if state.finished else ())],
        "never_passed": state.never_passed(),
        "submodule_commits": submodule_commits(run),
        "tasks": [
            {
                "id": card.id,
                "title": card.title,
                "state": task_state(state, card),
                "rounds": rounds_spent(state, card.id),
                **vars(per_task.get(card.id, costs.Total())),
            }
            for card in state.outline.cards
        ],
        "roles": {role: vars(total) for role, total in costs.by_role(state).items()},
        "verdict": last and last.outcome,
        "attempts": [
            {"tier": p.standing.tier, "score": p.standing.score, "verdict": p.standing.outcome}
            for p in attempts(state)
        ],
        "files": state.finished.files if state.finished else (),
        "plan": state.draft and state.draft.path,
    }


def _ruling(ruling: Ruling) -> dict[str, Any]:
    fate = {Parked: "parked", Carried: "carried"}.get(type(ruling))
    return ruling.model_dump(include={"tasks", "what", "why", "cost_if_wrong", "about"}) | {
        "finding": fate
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return finding.model_dump(include={"id", "severity", "text", "location"})
