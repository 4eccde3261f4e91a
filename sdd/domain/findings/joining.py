"""Joins the findings of several reviewers. A merged finding keeps both texts and both commands."""

import re
from collections.abc import Sequence

from sdd.domain.results import FinalReviewerResult, ReportedFinding

_PLACE = re.compile(r"\W*?(?:\./)?([^\s:`]+):(\d+)")
_NEAR_LINES = 2
_GRAVEST_FIRST = ("critical", "important", "minor")


def joined(results: Sequence[FinalReviewerResult]) -> FinalReviewerResult:
    findings: list[ReportedFinding] = []
    for result in results:
        # A reviewer's own findings are distinct, so each earlier one takes at most one of them.
        unmatched = list(range(len(findings)))
        for found in result.findings:
            twin = next((at for at in unmatched if _are_alike(findings[at], found)), None)
            if twin is None:
                findings.append(found)
            else:
                findings[twin] = _merged(findings[twin], found)
                unmatched.remove(twin)
    by_hand = dict.fromkeys(step for result in results for step in result.check_by_hand)
    return FinalReviewerResult(
        findings=tuple(findings),
        overview=next((result.overview for result in results if result.overview), ""),
        check_by_hand=tuple(by_hand),
        verified=tuple(step for result in results for step in result.verified),
    )


def _are_alike(one: ReportedFinding, other: ReportedFinding) -> bool:
    if one.plan_mandated != other.plan_mandated:
        return False
    if one.repro.strip() and one.repro.strip() == other.repro.strip():
        return True
    here, there = _PLACE.match(one.location), _PLACE.match(other.location)
    if not (here and there):
        return one.text.split() == other.text.split()
    return here[1] == there[1] and abs(int(here[2]) - int(there[2])) <= _NEAR_LINES


def _merged(one: ReportedFinding, other: ReportedFinding) -> ReportedFinding:
    repros = list(dict.fromkeys(filter(None, (one.repro.strip(), other.repro.strip()))))
    also = "" if other.text in one.text else f" Another reviewer: {other.text}"
    return one.replace(
        severity=min(one.severity, other.severity, key=_GRAVEST_FIRST.index),
        text=one.text + also,
        location=one.location or other.location,
        repro=" && ".join(f"(\n{r}\n)" for r in repros) if len(repros) > 1 else "".join(repros),
    )
