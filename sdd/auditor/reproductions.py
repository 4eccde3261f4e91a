"""Verifies that reproductions and probes did what the ledger says, and passed once fixed."""

from collections.abc import Iterator, Sequence

from sdd.auditor.evidence import Evidence, Section
from sdd.domain.facts import Probed, ReproRun
from sdd.domain.findings.fates import TrackedFinding
from sdd.domain.findings.proved import must_pass
from sdd.domain.steps import Reproduce, Reproduced
from sdd.domain.text import command_line, count


def audit_reproductions(evidence: Evidence, findings: Sequence[TrackedFinding]) -> list[Section]:
    """No section if no judge gave one."""
    run = evidence.run
    claims = run.facts_of(ReproRun)
    records = (r["data"] for r in run.contents.results.values() if r["step"] == Reproduce.tag)
    stored = set(map(Reproduced.model_validate, records))
    if not (claims or stored or evidence.state.requirements.tries):
        return []
    proved = [tracked for tracked in findings if tracked.proved_by]
    section = Section("proved", f"{count(len(proved), 'finding')}, each by a command that failed")
    for claim in claims:
        if Reproduced(commit=claim.commit, run=claim.run) not in stored:
            command = command_line(claim.run.command, 80)
            section.exceptions.append(
                f"{claim.label}: no run of `{command}` on {claim.commit[:7]} is recorded"
            )
    section.exceptions += _unrecorded_probes(evidence, stored)
    section.exceptions += _unfixed(evidence, proved, stored)
    corrected = {claim.finding for claim in claims if claim.meaning == "corrected"}
    section.remarks += (
        f"{t.short_id}, {t.fate}: `{command_line(t.proved_by, 120)}`"
        + (" (a later judge's correction)" if t.finding.id in corrected else "")
        for t in proved
    )
    return [section]


def _unrecorded_probes(evidence: Evidence, stored: set[Reproduced]) -> Iterator[str]:
    for probed in evidence.run.facts_of(Probed):
        for tried in probed.requirements:
            for commit, run in ((probed.commit, tried.run), (probed.base, tried.on_base)):
                if run and Reproduced(commit=commit, run=run) not in stored:
                    yield f"{tried.id}: no such run of its probe on {commit[:7]} is recorded"
    finished, requirements = evidence.state.finished, evidence.state.requirements
    is_due = finished and finished.accepted and requirements.table()
    if finished and is_due and requirements.tried_on != finished.head:
        yield "the run is accepted, but its probes did not run on its result"


def _unfixed(
    evidence: Evidence, proved: Sequence[TrackedFinding], stored: set[Reproduced]
) -> Iterator[str]:
    passed = {(result.commit, result.run.command) for result in stored if result.run.passed}
    for tracked in proved:
        judged = tracked.closed_by
        if judged and (judged.loop.head, tracked.proved_by) not in passed:
            yield f"finding {tracked.short_id} is addressed, but its reproduction did not pass"
    state = evidence.state
    if state.finished and state.finished.accepted and (last := state.work.final):
        listed = [fact.finding for fact in state.findings.set_aside()]
        for due in must_pass(state, last.work_item, listed).values():
            if (state.finished.head, due.repro) not in passed:
                name = state.findings.short_ids_with([due])[due.id]
                yield f"the run is accepted, but the reproduction of {name} did not pass at its end"
