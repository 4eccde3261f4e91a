"""Nothing that a judge said has vanished, and no fate was made up."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sdd.domain.facts import Judged, Parked
from sdd.domain.text import count, one_line
from sdd.views.audit.evidence import Evidence, Section
from sdd.views.fates import Trace


def audit_findings(evidence: Evidence, traces: Sequence[Trace]) -> Section:
    fates = ", ".join(f"{n} {fate}" for fate, n in Counter(t.fate for t in traces).most_common())
    decided = {(d["id"], d["action"]) for reply in evidence.decisions for d in reply}
    exceptions = [
        f'{trace.label}: finding {trace.finding.id} "{one_line(trace.finding.text, 80)}" {fault}'
        for trace in traces
        if (fault := _fault(evidence, trace, decided))
    ]
    exceptions += _lost_remarks(evidence, traces)
    exceptions += _lost_rulings(evidence)
    verified = f"{count(len(traces), 'finding')}: {fates}" if traces else "none were raised"
    return Section("findings", verified, list(dict.fromkeys(exceptions)))


def _fault(evidence: Evidence, trace: Trace, decided: set[tuple[str, str]]) -> str:
    if trace.fate == "missing":
        return "has no fate"
    if (ruling := trace.ruling) and not ruling.imported:
        action = "park" if isinstance(ruling, Parked) else "carry"
        if (trace.finding.id, action) not in decided:
            return f"is {trace.fate}, but no reply of the arbiter says so"
    if trace.closed_by and not _was_addressed(evidence, trace, trace.closed_by):
        return "is marked addressed, but no re-review or passing check says so"
    return ""


def _was_addressed(evidence: Evidence, trace: Trace, judged: Judged) -> bool:
    finding, state = trace.finding, evidence.state
    if finding.source == "commit":
        return not judged.standing.leftover
    if finding.source == "check":  # the pass's own claims are held to the real runs elsewhere
        failed = {run.command for run in judged.standing.checks if not run.passed}
        deferred = {ruling.red_step.check for ruling in state.rulings if ruling.red_step}
        return finding.check not in failed - deferred - set(judged.standing.excused)
    if state.started.workflow != "run":  # there, each verdict replaces the last
        return True
    verdicts = (v for r in evidence.reviews_behind(judged) for v in r.result.get("verdicts", ()))
    return any(v["id"] == finding.id and v["addressed"] for v in verdicts)


def _lost_remarks(evidence: Evidence, traces: Sequence[Trace]) -> Iterator[str]:
    """Starts from the judges' replies, so that removing a finding's every fact hides nothing."""
    raised_in = defaultdict(list)
    for trace in traces:
        raised_in[trace.finding.id.rpartition(":")[0]].append(trace)
    ruled_on = {ruling.about for ruling in evidence.state.rulings}
    for subject, passes in evidence.state.passes.items():
        for judged in passes:
            final = not judged.tasks
            for review in evidence.reviews_behind(judged):
                for fault in _unanswered(review.result, raised_in[subject], ruled_on, final):
                    yield f"{judged.label}: the {review.began.role}'s {fault}"


def _unanswered(
    said: dict[str, Any], traces: list[Trace], ruled_on: set[str], final: bool
) -> Iterator[str]:
    for remark in said.get("findings", ()):
        named = f'finding "{one_line(remark["text"], 80)}"'
        fates = {trace.fate for trace in traces if trace.finding.text.startswith(remark["text"])}
        may_wait = remark["severity"] == "minor" or (remark.get("outside_fix") and not final)
        if not fates:
            yield f"{named} has no fate"
        elif fates == {"deferred"} and not may_wait:
            yield f"{named} is {remark['severity']}, but was deferred as minor"
    for doubt in said.get("unverified", ()):
        if one_line(doubt, 240) not in ruled_on:
            yield f'doubt "{one_line(doubt, 80)}" has no ruling'
    approved = said.get("spec_compliant", True) and said.get("quality_approved", True)
    if not approved and all(trace.fate == "deferred" for trace in traces):
        yield "verdict was a failure, and nothing came of it"


def _lost_rulings(evidence: Evidence) -> Iterator[str]:
    if not evidence.state.finished:  # a reply is stored just before its rulings
        return
    recorded = {ruling.what for ruling in evidence.state.rulings}
    for reply in evidence.decisions:
        if all(decision["action"] != "stop" for decision in reply):
            for what in (d["what"] for d in reply if d["what"] not in recorded):
                yield f'the arbiter ruled "{one_line(what, 80)}", and the ledger does not say so'
