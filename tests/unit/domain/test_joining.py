import subprocess

from sdd.domain.findings.joining import joined
from sdd.domain.results import FinalReviewerResult


def review(*findings):
    return FinalReviewerResult(findings=[{"severity": "minor", **f} for f in findings])


def test_a_merged_finding_loses_no_text_gravity_or_failure():
    one = review({"text": "A.", "location": "a.py:10", "repro": "cat <<E\nx\nE"})
    other = review(
        {"text": "B.", "location": "./a.py:11-14", "repro": "exit 3", "severity": "critical"}
    )
    [merged] = joined([one, other]).findings
    assert (merged.severity, merged.text) == ("critical", "A. Another reviewer: B.")
    assert subprocess.run(["sh", "-c", merged.repro], capture_output=True).returncode == 3


def test_one_reviewers_findings_and_those_elsewhere_stay_apart():
    here = [{"text": "A.", "location": "a.py:1"}, {"text": "B.", "location": "a.py:1"}]
    others = [{"text": "A.", "location": "b.py:1"}, {"text": "C."}]
    assert len(joined([review(*here), review(*others)]).findings) == 4
    assert len(joined([review(*here), review(*here)]).findings) == 2
