"""Verifies that every finding of a judge is recorded, and that evidence supports its status."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sdd.auditor.evidence import Evidence, Section
from sdd.domain.facts import Parked, RoundJudged
from sdd.domain.findings.fates import TrackedFinding
from sdd.domain.findings.life import may_wait
from sdd.domain.keys import Key
from sdd.domain.text import count, one_line
from sdd.domain.verdict import verdict


def audit_findings(evidence: Evidence, findings: Sequence[TrackedFinding]) -> Section:
    counts = Counter(tracked.fate for tracked in findings).most_common()
    statuses = ", ".join(f"{n} {status}" for status, n in counts)
    decided = {(d["id"], d["action"]) for reply in evidence.decisions for d in reply}
    exceptions = []
    for tracked in findings:
        if problem := _status_problem(evidence, tracked, decided):
            text = one_line(tracked.finding.text, 80)
            exceptions.append(f'{tracked.label}: finding {tracked.short_id} "{text}" {problem}')
    exceptions += _unrecorded_findings(evidence, findings)
    exceptions += _unrecorded_rulings(evidence)
    state = evidence.state
    if state.finished and state.finished.accepted:
        still_open = state.findings.short_ids_with(
            verdict(state, state.finished.require_green).open
        ).values()
        exceptions += (f"the run is accepted, but {id} is open" for id in still_open)
    verified = f"{count(len(findings), 'finding')}: {statuses}" if findings else "none were raised"
    return Section("findings", verified, list(dict.fromkeys(exceptions)))


def _status_problem(
    evidence: Evidence, tracked: TrackedFinding, decided: set[tuple[str, str]]
) -> str:
    if tracked.fate == "missing":
        return "has no fate"
    if (ruling := tracked.ruling) and not ruling.imported:
        actions = ("park", "note") if isinstance(ruling, Parked) else ("carry",)
        if not any((tracked.finding.id, action) in decided for action in actions):
            return f"is {tracked.fate}, but no reply of the arbiter says so"
    if tracked.closed_by and not _was_addressed(evidence, tracked, tracked.closed_by):
        return "is marked addressed, but no re-review or passing check says so"
    return ""


def _was_addressed(evidence: Evidence, tracked: TrackedFinding, judged: RoundJudged) -> bool:
    finding, state = tracked.finding, evidence.state
    if finding.source == "commit":
        return not judged.loop.leftover
    if finding.source == "check":  # `audit_checks` verifies the pass's check results
        failed = {run.command for run in judged.loop.checks if not run.passed}
        deferred = {ruling.red_step.check for ruling in state.rulings.all if ruling.red_step}
        return finding.check not in failed - deferred - set(judged.loop.excused)
    if not state.started.kind.has_final_review:  # each verdict replaces the last
        return True
    verdicts = (v for r in evidence.reviews_behind(judged) for v in r.result.get("verdicts", ()))
    return any(v["id"] == finding.id and v["addressed"] for v in verdicts)


def _unrecorded_findings(evidence: Evidence, findings: Sequence[TrackedFinding]) -> Iterator[str]:
    """Starts from the judges' replies, to detect even a finding whose facts were all removed."""
    raised_in: dict[str, list[TrackedFinding]] = defaultdict(list)
    for tracked in findings:
        raised_in[Key.of_finding(tracked.finding.id)].append(tracked)
    ruled_on = {ruling.about for ruling in evidence.state.rulings.all}
    for key, passes in evidence.state.work.passes.items():
        for judged in passes:
            for review in evidence.reviews_behind(judged):
                for problem in _unanswered(review.result, raised_in[key], ruled_on, Key(key)):
                    yield f"{judged.label}: the {review.began.role}'s {problem}"


def _unanswered(
    result: dict[str, Any], findings: list[TrackedFinding], ruled_on: set[str], work_item: Key
) -> Iterator[str]:
    for reported in result.get("findings", ()):
        named = f'finding "{one_line(reported["text"], 80)}"'
        statuses = {
            tracked.fate
            for tracked in findings
            if reported["text"] in tracked.finding.text  # a ruling or a second reviewer adds to it
        }
        outside_fix = bool(reported.get("outside_fix"))
        can_wait = may_wait(reported["severity"], outside_fix, not work_item.is_final)
        if not statuses:
            yield f"{named} has no fate"
        elif statuses == {"deferred"} and not can_wait:
            yield f"{named} is {reported['severity']}, but was deferred as minor"
    for doubt in result.get("unverified", ()):
        if one_line(doubt, 240) not in ruled_on:
            yield f'doubt "{one_line(doubt, 80)}" has no ruling'
    approved = result.get("spec_compliant", True) and result.get("quality_approved", True)
    if not approved and all(tracked.fate == "deferred" for tracked in findings):
        yield "verdict was a failure, and nothing came of it"


def _unrecorded_rulings(evidence: Evidence) -> Iterator[str]:
    if not evidence.state.finished:  # a reply is stored just before its rulings
        return
    recorded = {ruling.what for ruling in evidence.state.rulings.all}
    for reply in evidence.decisions:
        if all(decision["action"] != "stop" for decision in reply):
            for what in (d["what"] for d in reply if d["what"] not in recorded):
                yield f'the arbiter ruled "{one_line(what, 80)}", and the ledger does not say so'
