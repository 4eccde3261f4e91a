"""Which reproductions have to pass for a run to be accepted."""

from collections.abc import Collection

from sdd.domain import facts
from sdd.domain.decisions import instructions
from sdd.domain.findings import Finding
from sdd.domain.keys import Key
from sdd.domain.state import State


def must_pass(state: State, final: str, reported: Collection[Finding]) -> dict[str, Finding]:
    """Every serious or fixed defect that was proved in the run, by its original id.

    `reported` are the findings that are open, deferred or parked, which are left out. So are
    those of probes, which all run at the end anyway.
    """
    due = _fixed(state, final)
    if state.started.kind.has_final_review:
        # From all that were ever confirmed, so that no command of the user can lose one.
        known = {finding.repro for finding in (*reported, *due.values())}
        due = {
            id: finding
            for id, finding in state.proofs.proved.items()
            if finding.severity != "minor" and finding.repro not in known
            if Key.of_finding(id) != final and not _task_was_taken_out(state, id)
        } | due
    left_out = {finding.original_id for finding in reported}
    return {id: f for id, f in due.items() if id not in left_out and not f.requirement}


def _fixed(state: State, final: str) -> dict[str, Finding]:
    """The confirmed findings that landed work, this work item or an earlier attempt fixed."""
    keeps_all_work = not state.started.kind.has_final_review
    return {
        id: finding
        for id, (work_item, finding) in state.proofs.stay_fixed.items()
        if keeps_all_work or work_item == final or Key(work_item).root in state.work.landed
        if state.findings.status(id) != "lapsed"
    }


def _task_was_taken_out(state: State, id: str) -> bool:
    """Whether the finding's task was skipped or removed before any work on it landed."""
    work_item = Key.of_finding(id).root
    tasks = state.work.opened[work_item].tasks if work_item in state.work.opened else ()
    return (
        bool(tasks)
        and work_item not in state.work.landed
        and state.tasks.completed.keys().isdisjoint(tasks)
    )


def may_be_wanted(state: State, finding: Finding) -> bool:
    """Whether the user has given an instruction or changed a task, and so may want this."""
    user = state.user
    if not finding.required:
        changed_tasks = user.edits or user.removed or user.skips or state.tasks.reopenings
        return bool(finding.reopens and (changed_tasks or any(instructions(state, (), ()))))
    for fact in reversed(user.instructions):  # only their own later words undo their request
        if isinstance(fact, facts.Steered):
            return True
        proved = fact.overruled and fact.overruled.proved
        if finding.id in {found.id for found in (*fact.findings, proved) if found}:
            return False
        if any(found.origin == "user" for found in fact.findings):
            return True
    return False
