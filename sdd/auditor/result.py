"""Verifies, for a pull-request gate, that a commit is what the run accepted and no more."""

from collections.abc import Iterable, Iterator

from sdd.auditor.evidence import Evidence, Section
from sdd.auditor.outside import AuditedElsewhere
from sdd.domain.facts import Squashed
from sdd.domain.frozen import Commit
from sdd.domain.text import count
from sdd.store.finish_record import heads_for, rewrites


def audit_result(
    evidence: Evidence, commit: Commit, base: Commit | None, audited_elsewhere: AuditedElsewhere
) -> Section:
    section, state = Section("result", f"{commit[:7]} is what the run accepted"), evidence.state
    if not (state.finished and state.finished.accepted):
        section.exceptions.append("the run has not been accepted")
    elif not state.started.commits:
        section.exceptions.append(f"`sdd {state.started.workflow}` judges files, not a commit")
    elif commit not in heads_for(evidence.run, state.finished.head):
        section.exceptions.append(f"the run accepted {state.finished.head[:7]}, not {commit[:7]}")
    elif base:
        section.verified += f", and adds only reviewed work to {base[:7]}"
        section.exceptions += _unreviewed(evidence, commit, base, audited_elsewhere)
    return section


def _unreviewed(
    evidence: Evidence, commit: Commit, base: Commit, audited_elsewhere: AuditedElsewhere
) -> Iterator[str]:
    """A run reviews nothing that it started from or synced with, and that may not be pushed."""
    state, known = evidence.state, evidence.history.trees

    def commits(head: Commit, without: Iterable[Commit]) -> set[Commit]:
        return set(evidence.git("rev-list", head, *(f"^{c}" for c in without), "--").split())

    requests = state.user.requests.values()
    synced = (
        request.head if request.kind == "sync" and request.head else request.base
        for request in requests
    )
    taken_in = [c for c in (state.started.base, *synced) if c and c in known]
    left = commits(commit, [base]) - (commits(state.tip, taken_in) if state.tip in known else set())
    for fact in rewrites(evidence.run):
        left -= (
            {made.commit for made in fact.commits} if isinstance(fact, Squashed) else {fact.head}
        )
    for _, its_base, its_head in audited_elsewhere(frozenset(left)) if left else ():
        left -= commits(its_head, [its_base])
    if left:
        yield (
            f"{commit[:7]} adds {count(len(left), 'commit')} to {base[:7]} that the run started "
            f"from or synced with, and did not review: {', '.join(c[:7] for c in sorted(left)[:5])}"
        )
