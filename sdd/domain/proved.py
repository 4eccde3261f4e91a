"""Which reproductions have to pass for a run to be accepted."""

from collections.abc import Iterable

from sdd.domain import facts
from sdd.domain.decisions import instructions
from sdd.domain.findings import Finding
from sdd.domain.keys import Key
from sdd.domain.state import State


def must_pass(state: State, final: str, listed: Iterable[Finding]) -> dict[str, Finding]:
    """Every serious or fixed defect that was proved in the run, less those in `listed`.

    It starts from the proofs, so it does not matter how a finding left the open ones.
    """
    fixed = state.must_stay_fixed(final)
    if not state.started.has_final_review:
        return fixed
    listed = tuple(listed)
    known = {finding.repro for finding in (*listed, *fixed.values())}
    others = {
        id: finding
        for id, finding in state.findings.proved.items()
        if finding.severity != "minor" and finding.repro not in known
        if Key.of_finding(id) != final and not _went_with_its_task(state, id)
    }
    excused = {finding.reopens or finding.id for finding in listed}
    return {id: finding for id, finding in (others | fixed).items() if id not in excused}


def _went_with_its_task(state: State, id: str) -> bool:
    """The task was taken out before any work on it landed."""
    subject = Key.of_finding(id).root
    tasks = state.opened[subject].tasks if subject in state.opened else ()
    return bool(tasks) and subject not in state.landed and state.completed.keys().isdisjoint(tasks)


def may_be_wanted(state: State, finding: Finding) -> bool:
    """Whether the user has done something that may release this proved defect."""
    user = state.user
    if not finding.required:
        changed_tasks = user.edits or user.removed or user.skips or state.reopenings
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
