"""Says in a few words what a dispatch returned, for its ledger line."""

from collections.abc import Sized

from sdd.domain import results
from sdd.domain.text import count

_STATUSES = {
    "DONE": "done",
    "DONE_WITH_CONCERNS": "done, with concerns",
    "NEEDS_CONTEXT": "needs context",
    "BLOCKED": "blocked",
}


def outcome_of(kind: type[results.Result], stored: object) -> str:
    result = kind.model_validate(stored)
    match result:
        case results.ImplementerResult():
            return f"{_STATUSES[result.status]}: {result.summary}"
        case results.ReviewerResult():
            passed = result.spec_compliant and result.quality_approved
            return f"{'approved' if passed else 'not approved'}, {_findings(result.findings)}"
        case results.ReReviewerResult():
            addressed = sum(verdict.addressed for verdict in result.verdicts)
            new = count(len(result.findings), "new finding")
            return f"{addressed} of {len(result.verdicts)} addressed, {new}"
        case results.FinalReviewerResult() | results.PreflightResult():
            return f"done, {_findings(result.findings)}"
        case results.TesterResult():
            return f"done, {count(sum(bool(probe.command) for probe in result.probes), 'probe')}"
        case results.ArbiterResult():
            return f"chose {', '.join(decision.action for decision in result.decisions)}"
        case results.JudgeResult():
            return f"scored {result.score:g} of 5, {count(len(result.issues), 'issue')}"
        case results.VerifierResult():
            return "passed" if result.passed else f"failed, {count(len(result.gaps), 'gap')}"
        case results.EvaluatorResult():
            return f"said {result.verdict}"
    return "done"


def _findings(findings: Sized) -> str:
    return count(len(findings), "finding")
